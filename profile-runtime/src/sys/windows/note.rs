//! A few bytes that are kept with a file, outside its content: an alternate data stream.

use std::ffi::OsString;
use std::path::Path;
use std::{fs, io};

fn stream(path: &Path) -> OsString {
    let mut name = path.as_os_str().to_owned();
    name.push(":profiled");
    name
}

/// Does nothing on a file system that has no place for a note.
pub(crate) fn write(path: &Path, note: &[u8]) {
    let _ = fs::write(stream(path), note);
}

/// Empty if the file has no note, and an error if it can't have one.
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    match fs::read(stream(path)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        result => result,
    }
}

/// `None`: without `exec`, no process meets the files of an earlier program of its own.
pub(crate) fn process_start() -> Option<String> {
    None
}
