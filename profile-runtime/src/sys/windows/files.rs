//! What writing files needs and std doesn't offer alike on every system.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Write};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use windows_sys::Win32::Storage::FileSystem::{FILE_ATTRIBUTE_TEMPORARY, SetFileAttributesW};

use super::descriptor::Descriptor;

/// Marks a file whose recording has not ended. The next run tells by it that this one died.
const UNFINISHED: u32 = FILE_ATTRIBUTE_TEMPORARY;

pub(crate) fn write(mut file: &File, bytes: &[u8]) -> io::Result<usize> {
    file.write(bytes)
}

/// Standard error, through std, which converts text for a console.
pub(crate) struct Stderr;

impl Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stderr().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Creates a file, with the access rights of its directory.
pub(crate) fn create(
    path: &Path,
    unfinished: bool,
    _like: Option<&Metadata>,
) -> io::Result<Descriptor<File>> {
    let mut options = OpenOptions::new();
    options.attributes(if unfinished { UNFINISHED } else { 0 });
    Descriptor::open(path, options.read(true).write(true).create_new(true))
}

fn attributes(path: &Path) -> Option<u32> {
    let file = fs::symlink_metadata(path).ok()?;
    file.is_file().then(|| file.file_attributes())
}

/// Whether `path` is a regular file whose recording has not ended.
pub(crate) fn is_unfinished(path: &Path) -> bool {
    attributes(path).is_some_and(|it| it & UNFINISHED != 0)
}

/// Notes that the recording of `path` has ended.
pub(crate) fn mark_finished(path: &Path) {
    if let Some(attributes) = attributes(path) {
        let path: Vec<_> = path.as_os_str().encode_wide().chain([0]).collect();
        // SAFETY: the path ends in a zero.
        unsafe { SetFileAttributesW(path.as_ptr(), attributes & !UNFINISHED) };
    }
}

/// Opens a device or a pipe.
pub(crate) fn open_directly(path: &Path) -> io::Result<Descriptor<File>> {
    Descriptor::open(path, OpenOptions::new().write(true))
}

/// Whether both describe one file, as far as std tells.
pub(crate) fn is_same(a: &Metadata, b: &Metadata) -> bool {
    a.creation_time() == b.creation_time()
}

/// The path that `OsStr::as_encoded_bytes` would give these bytes for, if it is valid Unicode.
pub(crate) fn path_from_bytes(bytes: Vec<u8>) -> PathBuf {
    String::from_utf8_lossy(&bytes).into_owned().into()
}
