//! Our files and sockets. A program on Windows doesn't close handles that it hasn't opened.

use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::net::TcpListener;
use std::path::Path;
use std::time::Duration;

/// An open file or socket of the profiler's.
pub struct Descriptor<T>(T);

impl<T> Descriptor<T> {
    pub fn socket(create: impl FnOnce() -> io::Result<T>) -> io::Result<Self> {
        create().map(Self)
    }

    pub fn get(&self) -> io::Result<&T> {
        Ok(&self.0)
    }
}

impl Descriptor<File> {
    pub fn open(path: impl AsRef<Path>, options: &mut OpenOptions) -> io::Result<Self> {
        options.open(path).map(Self)
    }

    pub fn reading(path: impl AsRef<Path>) -> io::Result<Self> {
        File::open(path).map(Self)
    }
}

impl Descriptor<TcpListener> {
    /// True at once: the waiting is left to `accept`.
    pub fn is_ready_within(&self, _timeout: Duration) -> io::Result<bool> {
        Ok(true)
    }

    /// False: only a connected socket can be shut down.
    pub fn shut_down(&self) -> io::Result<bool> {
        Ok(false)
    }
}

/// The first `limit` bytes of a file.
pub fn read_start(path: impl AsRef<Path>, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The names in a directory.
pub fn list_directory(path: impl AsRef<Path>) -> io::Result<Vec<OsString>> {
    fs::read_dir(path)?.map(|it| Ok(it?.file_name())).collect()
}

pub use fs::read_to_string as read_text;
