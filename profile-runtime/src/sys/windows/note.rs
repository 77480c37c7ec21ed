//! Files have no notes here, as on a file system without extended attributes.

use std::io;
use std::path::Path;

pub(crate) fn write(_path: &Path, _note: &[u8]) {}

pub(crate) fn read(_path: &Path) -> io::Result<Vec<u8>> {
    Err(io::ErrorKind::Unsupported.into())
}

/// `None`: without `exec`, no process meets the files of an earlier program of its own.
pub(crate) fn process_start() -> Option<String> {
    None
}
