//! A module's bytes, mapped so that only the pages that are looked at are read.

use std::fs::{self, File};
use std::io;
use std::ops::Deref;
use std::path::Path;
use std::sync::OnceLock;

use memmap2::Mmap;

use crate::{Error, Source};

/// Opens a file, maps it with the given function, and closes it.
pub type Opener = fn(&Path, fn(&File) -> io::Result<Mmap>) -> io::Result<Mmap>;

/// Takes the place of [`File::open`], for a caller whose process may close descriptors at any time.
pub static OPENER: OnceLock<Opener> = OnceLock::new();

pub(crate) enum Bytes<'a> {
    Mapped(Mmap),
    Borrowed(&'a [u8]),
}

impl<'a> Bytes<'a> {
    pub(crate) fn open(source: Source<'a>) -> Result<Self, Error> {
        match source {
            Source::File(path) => Bytes::map(path),
            Source::Bytes(bytes) => Ok(Bytes::Borrowed(bytes)),
        }
    }

    pub(crate) fn map(path: &Path) -> Result<Self, Error> {
        // Opening a FIFO would wait for a writer.
        if !fs::metadata(path).map_err(Error::Io)?.is_file() {
            return Err(Error::Malformed);
        }
        // SAFETY: the file must not change while it is mapped. The loader asks the same of every
        // module, and linkers and package managers replace such files instead of rewriting them.
        let map = |file: &File| unsafe { Mmap::map(file) };
        let map = match OPENER.get() {
            Some(open) => open(path, map),
            None => File::open(path).and_then(|file| map(&file)),
        };
        map.map(Bytes::Mapped).map_err(Error::Io)
    }

    /// Takes the pages that have been read out of the process's resident memory.
    pub(crate) fn release(&self) {
        #[cfg(unix)]
        if let Bytes::Mapped(map) = self {
            // SAFETY: the mapping is never written, so each page reads the same when it comes back.
            _ = unsafe { map.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
        }
    }
}

impl Deref for Bytes<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Bytes::Mapped(map) => map,
            Bytes::Borrowed(bytes) => bytes,
        }
    }
}
