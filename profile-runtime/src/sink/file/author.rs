//! Who wrote a file that exists, and so whether it may be replaced or deleted.
//!
//! Its content tells whether a recording wrote it. A [`Note`] tells which process did, and whether
//! the user has renamed it since.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use once_cell::race::OnceBox;
use profiled_format::signature;

use crate::sys::descriptor::read_start;
use crate::sys::{clock, files, note};

/// Who chose a file's name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Naming {
    /// The spec gives it, or it is the default.
    Fixed,
    /// We have numbered it: with `{seq}`, `{time}`, or a suffix such as `-2`.
    Numbered,
}

/// What a file's note says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Note {
    /// The file system keeps none.
    Unsupported,
    /// There is no such file, or it was not written with a note.
    Absent,
    Present {
        writer: Writer,
        /// Whether it has the name that we numbered for it.
        numbered: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Writer {
    ThisProgram,
    /// The program that this process ran before an `exec`.
    BeforeExec,
    OtherProcess,
}

impl Note {
    /// Notes on `draft` that this program writes it, to be called `path`.
    pub(super) fn write(draft: &Path, path: &Path, naming: Naming) {
        let name = if naming == Naming::Numbered {
            name_hash(path)
        } else {
            0
        };
        let (process, program) = (process_id(), program_id());
        note::write(
            draft,
            format!("{process:x} {program:x} {name:x}").as_bytes(),
        );
    }

    pub(super) fn read(path: &Path) -> Self {
        let text = match note::read(path) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Self::Unsupported,
            bytes => String::from_utf8(bytes.unwrap_or_default()).unwrap_or_default(),
        };
        let numbers = text
            .split(' ')
            .map_while(|it| u64::from_str_radix(it, 16).ok());
        let [process, program, name] = numbers.collect::<Vec<_>>()[..] else {
            return Self::Absent;
        };
        let writer = match (process == process_id(), program == program_id()) {
            (true, true) => Writer::ThisProgram,
            (true, false) => Writer::BeforeExec,
            (false, _) => Writer::OtherProcess,
        };
        Self::Present {
            writer,
            numbered: name == name_hash(path),
        }
    }

    pub(super) fn writer(self) -> Option<Writer> {
        match self {
            Self::Present { writer, .. } => Some(writer),
            _ => None,
        }
    }
}

/// Fails if the file at `path` must not be replaced. `None` if there is none.
pub(super) fn check_replaceable(path: &Path) -> io::Result<Option<Metadata>> {
    let file = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        file => file?,
    };
    if file.permissions().readonly() {
        return Err(io::Error::new(
            ErrorKind::PermissionDenied,
            "it is read-only",
        ));
    }
    if !file.is_file() || file.len() > 0 && !has_our_content(path)? {
        let cause = "it exists and is not a recording's file, so it is left as it is";
        return Err(io::Error::new(ErrorKind::AlreadyExists, cause));
    }
    Ok(Some(file))
}

/// Whether a recording wrote the file, and the user has not protected it. For names that the user
/// has not spelled out, where even a link or an empty file may be theirs.
pub(super) fn is_ours(path: &Path) -> bool {
    let file = fs::symlink_metadata(path);
    file.is_ok_and(|it| it.is_file() && !it.permissions().readonly())
        && has_our_content(path).unwrap_or(false)
}

pub(super) fn remove_if_ours(path: &Path) {
    if is_ours(path) {
        let _ = fs::remove_file(path);
    }
}

fn has_our_content(path: &Path) -> io::Result<bool> {
    let head = read_start(path, signature::HEAD_BYTES)?;
    let is_folded = path
        .extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("folded"));
    // What a kill or a power cut leaves of a file whose bytes had not reached the disk.
    let is_blank = || head.iter().all(|&byte| byte == 0);
    Ok(signature::recognize(&head).is_some()
        || is_folded && signature::is_folded(&head)
        || is_blank() && (files::is_unfinished(path) || Note::read(path).writer().is_some()))
}

/// The process's ID above a hash of its start, so that it outlasts `exec` and not `fork`.
fn process_id() -> u64 {
    static KNOWN: AtomicU64 = AtomicU64::new(0);
    let pid = u64::from(process::id());
    if KNOWN.load(Relaxed) >> 32 != pid {
        // Where the start is unknown, no earlier program is taken for this process.
        let start = note::process_start().map_or_else(program_id, |it| hash(it.as_bytes()));
        KNOWN.store(pid << 32 | start & 0xffff_ffff, Relaxed);
    }
    KNOWN.load(Relaxed)
}

/// Differs before and after an `exec`.
fn program_id() -> u64 {
    static ID: OnceBox<u64> = OnceBox::new();
    *ID.get_or_init(|| Box::new(clock::now_ns()))
}

pub(super) fn name_hash(path: &Path) -> u64 {
    hash(path.file_name().unwrap_or_default().as_encoded_bytes())
}

/// FNV-1a, in 62 bits. Every build of every program must agree on it.
pub(super) fn hash(bytes: &[u8]) -> u64 {
    let hash = bytes.iter().fold(0xcbf2_9ce4_8422_2325_u64, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    hash >> 2
}
