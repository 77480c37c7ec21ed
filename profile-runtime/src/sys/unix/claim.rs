//! Keeps two live recordings, in one process or two, from sharing a file.
//!
//! A claim is a lock on one byte of the file's *directory*, at an offset hashed from the file's
//! name. It outlasts the renames that replace the file, leaves nothing on disk, and ends with a
//! process that is killed.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::Path;

use super::descriptor::Descriptor;
use super::files::is_same;

// libc's types for these differ between systems.
const SHARED: i16 = libc::F_RDLCK as _;
const EXCLUSIVE: i16 = libc::F_WRLCK as _;
const FREE: i16 = libc::F_UNLCK as _;

/// The right to one name in one directory, until dropped.
pub(crate) struct Claim {
    /// `None` for a directory that may be written but not read, where no claim can be made or seen.
    directory: Option<Descriptor<File>>,
    byte: i64,
}

impl Claim {
    /// `None` if another recording has the name.
    pub(crate) fn take(path: &Path, hash: fn(&[u8]) -> i64) -> Option<Self> {
        let directory = path.parent().and_then(|it| Descriptor::reading(it).ok());
        let claim = Self {
            directory,
            byte: hash(path.file_name().unwrap_or_default().as_encoded_bytes()),
        };
        if let Some(directory) = &claim.directory {
            // A directory takes only shared locks, so we lock first and then look for a rival.
            lock_byte(directory, claim.byte);
            if others_lock_byte(directory, claim.byte) {
                return None;
            }
        }
        Some(claim)
    }

    /// False once the directory has been deleted or replaced, or the program has closed it.
    pub(crate) fn covers(&mut self, path: &Path) -> bool {
        let held = self
            .directory
            .as_ref()
            .and_then(|it| it.get().ok()?.metadata().ok());
        let there = path.parent().and_then(|it| fs::metadata(it).ok());
        held.zip(there).is_some_and(|(a, b)| is_same(&a, &b))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(directory) = &self.directory {
            unlock_byte(directory, self.byte);
        }
    }
}

/// Takes a shared lock on byte `at` of `file`. It ends with [`unlock_byte`] or with the process.
fn lock_byte(file: &Descriptor<File>, at: i64) {
    byte_lock(file, libc::F_OFD_SETLK, SHARED, at);
}

/// Ends the lock, even while a child that is being spawned has a copy of the descriptor.
fn unlock_byte(file: &Descriptor<File>, at: i64) {
    byte_lock(file, libc::F_OFD_SETLK, FREE, at);
}

/// Whether byte `at` is locked through another opening of the file, in any process.
fn others_lock_byte(file: &Descriptor<File>, at: i64) -> bool {
    byte_lock(file, libc::F_OFD_GETLK, EXCLUSIVE, at).is_some_and(|kind| kind != FREE)
}

fn byte_lock(file: &Descriptor<File>, command: i32, kind: i16, at: i64) -> Option<i16> {
    let mut lock = libc::flock {
        l_type: kind,
        l_whence: libc::SEEK_SET as i16,
        l_start: at,
        l_len: 1,
        l_pid: 0,
    };
    let number = file.get().ok()?.as_raw_fd();
    // SAFETY: these commands read and write one `flock`.
    let status = unsafe { libc::fcntl(number, command, &mut lock) };
    (status == 0).then_some(lock.l_type)
}
