//! Keeps two live recordings, in one process or two, from sharing a file.
//!
//! A claim is a lock on one byte of the file's *directory*, at an offset hashed from the file's
//! name. It outlasts the renames that replace the file, leaves nothing on disk, and ends with a
//! process that is killed.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::capture::files;

/// The right to one name in one directory, until dropped.
pub(super) struct Claim {
    /// `None` for a directory that may be written but not read, where no claim can be made or seen.
    directory: Option<File>,
    byte: i64,
}

impl Claim {
    /// `None` if another recording has the name.
    pub(super) fn take(path: &Path) -> Option<Self> {
        let directory = path.parent().and_then(|it| File::open(it).ok());
        let claim = Self {
            directory,
            byte: name_hash(path),
        };
        if let Some(directory) = &claim.directory {
            // A directory takes only shared locks, so we lock first and then look for a rival.
            files::lock_byte(directory, claim.byte);
            if files::others_lock_byte(directory, claim.byte) {
                return None;
            }
        }
        Some(claim)
    }

    /// False once the directory has been deleted or replaced.
    pub(super) fn covers(&self, path: &Path) -> bool {
        let held = self.directory.as_ref().and_then(|it| it.metadata().ok());
        let there = path.parent().and_then(|it| fs::metadata(it).ok());
        held.zip(there)
            .is_some_and(|(a, b)| (a.dev(), a.ino()) == (b.dev(), b.ino()))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(directory) = &self.directory {
            files::unlock_byte(directory, self.byte);
        }
    }
}

/// FNV-1a of the file's name, in 62 bits. Every build of every program must agree on it.
pub(super) fn name_hash(path: &Path) -> i64 {
    let name = path.file_name().unwrap_or_default().as_bytes();
    let hash = name.iter().fold(0xcbf2_9ce4_8422_2325_u64, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    (hash >> 2) as i64
}
