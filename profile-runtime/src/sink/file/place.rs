//! One claimed file, and the ways to write it that leave it whole or absent.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::sys::claim::Claim;
use crate::sys::files;
pub(super) use crate::sys::files::{is_unfinished, mark_finished};

/// Whether a file holds all that it ever will.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Unfinished,
    Finished,
}

/// A path that one recording alone may write. Share it in an `Arc`.
pub(crate) struct Place {
    path: PathBuf,
    /// `None` for a device, a FIFO or an inherited descriptor, which is written directly.
    claim: Option<Mutex<Claim>>,
}

impl Place {
    /// Claims the absolute `path`, creating its directory. `None` if another recording has it.
    pub(crate) fn claim(path: &Path) -> io::Result<Option<Self>> {
        let Some(path) = regular_file_behind(path)? else {
            return Ok(Some(Self {
                path: path.to_owned(),
                claim: None,
            }));
        };
        create_parent(&path)?;
        Ok(claim(&path).map(|claim| Self {
            path,
            claim: Some(Mutex::new(claim)),
        }))
    }

    /// Absolute, with symbolic links followed.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// False for a device or a pipe, which can't be replaced, reread or rotated.
    pub(crate) fn is_regular(&self) -> bool {
        self.claim.is_some()
    }

    /// Fails if the file could not be written. It is left as it is.
    pub(crate) fn check(&self) -> io::Result<()> {
        if self.is_regular() {
            self.draft()?;
            self.discard();
        }
        Ok(())
    }

    /// Replaces the file with `bytes`, in one step.
    pub(crate) fn write(&self, bytes: &[u8], stage: Stage) -> io::Result<()> {
        let written = self
            .begin(stage)?
            .write_all(bytes)
            .and_then(|()| self.publish());
        written.inspect_err(|_| self.discard())
    }

    /// Replaces the file with an empty, unfinished one, to stream into.
    pub(crate) fn open(&self) -> io::Result<Sink> {
        let sink = self.draft()?;
        self.publish().inspect_err(|_| self.discard())?;
        Ok(sink)
    }

    /// Opens an empty, unfinished file beside the real one, for [`Place::publish`] to put in its
    /// place or [`Place::discard`] to delete. What is not regular is opened itself.
    pub(crate) fn draft(&self) -> io::Result<Sink> {
        self.begin(Stage::Unfinished)
    }

    /// Renames the draft over the file. Its sink stays usable.
    pub(crate) fn publish(&self) -> io::Result<()> {
        if self.is_regular() {
            fs::rename(self.draft_path(), &self.path)
        } else {
            Ok(())
        }
    }

    /// Deletes the draft.
    pub(crate) fn discard(&self) {
        if self.is_regular() {
            let _ = fs::remove_file(self.draft_path());
        }
    }

    fn begin(&self, stage: Stage) -> io::Result<Sink> {
        let Some(claim) = &self.claim else {
            return files::open_directly(&self.path).map(Sink);
        };
        let mut claim = claim.lock().unwrap_or_else(PoisonError::into_inner);
        if !claim.covers(&self.path) {
            create_parent(&self.path)?;
            let taken = || io::Error::other("another recording has taken the name");
            *claim = self::claim(&self.path).ok_or_else(taken)?;
        }
        // A run that was killed may have left a draft. Never write through one: it could be a link.
        self.discard();
        let mut options = OpenOptions::new();
        options.read(true).write(true).create_new(true);
        if stage == Stage::Unfinished {
            files::mark_unfinished(&mut options);
        }
        options.open(self.draft_path()).map(Sink)
    }

    fn draft_path(&self) -> PathBuf {
        let name = self.path.file_name().unwrap_or_default().as_encoded_bytes();
        self.path
            .with_file_name(format!(".profiled-{:016x}.tmp", name_hash(name)))
    }
}

/// An open file whose writes neither raise a signal nor wait long for a reader. Unbuffered.
pub(crate) struct Sink(File);

impl Sink {
    /// For reading, seeking and truncating a regular file. Write through the sink itself.
    pub(crate) fn file(&self) -> &File {
        &self.0
    }

    /// Whether `path` still leads to this file, as far as their lengths tell.
    pub(crate) fn is_at(&self, path: &Path) -> bool {
        let both = self.0.metadata().ok().zip(fs::metadata(path).ok());
        both.is_some_and(|(open, named)| open.len() == named.len())
    }

    /// Adds all of `bytes` at the end of the file, or where that fails, none of them.
    pub(crate) fn append_whole(&mut self, bytes: &[u8]) -> io::Result<()> {
        let end = self.0.seek(SeekFrom::End(0));
        self.write_all(bytes)
            .inspect_err(|_| drop(end.and_then(|end| self.0.set_len(end))))
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match files::write(&self.0, bytes) {
            // Another writer filled the pipe after we had waited for room.
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                Err(ErrorKind::Interrupted.into())
            }
            result => result,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn create_parent(path: &Path) -> io::Result<()> {
    match path.parent() {
        Some(parent) if !parent.is_dir() => fs::create_dir_all(parent),
        _ => Ok(()),
    }
}

/// Follows symbolic links to a file that is regular or missing. `None` for anything else.
fn regular_file_behind(path: &Path) -> io::Result<Option<PathBuf>> {
    match fs::metadata(path) {
        Ok(it) if it.is_dir() => return Err(ErrorKind::IsADirectory.into()),
        Ok(it) if !it.is_file() => return Ok(None),
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    let mut path = path.to_owned();
    while let Ok(target) = fs::read_link(&path) {
        let directory = fs::canonicalize(path.parent().unwrap_or(&path))?;
        // `/dev/stderr` may lead to the program's log, which must be added to and not replaced.
        if directory.starts_with("/proc") {
            return Ok(None);
        }
        path = directory.join(target);
    }
    Ok(Some(path))
}

/// `None` if another recording has the name.
pub(super) fn claim(path: &Path) -> Option<Claim> {
    Claim::take(path, name_hash)
}

/// FNV-1a of a file's name, in 62 bits. Every build of every program must agree on it.
fn name_hash(name: &[u8]) -> i64 {
    let hash = name.iter().fold(0xcbf2_9ce4_8422_2325_u64, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    (hash >> 2) as i64
}
