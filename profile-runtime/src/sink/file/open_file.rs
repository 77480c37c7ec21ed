//! A file while it is written. It is opened again if the program closes its descriptor.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::Path;

use crate::sys::descriptor::Descriptor;
use crate::sys::files;

/// The most bytes that are copied between two checks of the descriptors.
const MAX_COPY: u64 = 1 << 20;

type Reopen = Box<dyn Fn() -> io::Result<Descriptor<File>> + Send>;

/// An open file whose writes neither raise a signal nor wait long for a reader. Unbuffered.
pub(crate) struct OpenFile {
    descriptor: Descriptor<File>,
    /// Where the next write goes, in a file that can seek.
    position: u64,
    reopen: Reopen,
}

impl OpenFile {
    pub(super) fn new(descriptor: Descriptor<File>, reopen: Reopen) -> Self {
        Self {
            descriptor,
            position: 0,
            reopen,
        }
    }

    /// Whether `path` still leads to this file, as far as their lengths tell.
    pub(crate) fn is_at(&mut self, path: &Path) -> bool {
        let both = self.with(File::metadata).ok().zip(fs::metadata(path).ok());
        both.is_some_and(|(open, named)| open.len() == named.len())
    }

    /// Adds all of `bytes` at the end of the file, or where that fails, none of them.
    pub(crate) fn append_whole(&mut self, bytes: &[u8]) -> io::Result<()> {
        let end = self.seek(SeekFrom::End(0));
        self.write_all(bytes)
            .inspect_err(|_| drop(end.and_then(|end| self.truncate(end))))
    }

    pub(crate) fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.seek(SeekFrom::Start(offset))?;
        self.write_all(bytes)
    }

    pub(crate) fn truncate(&mut self, length: u64) -> io::Result<()> {
        self.with(|file| file.set_len(length))
    }

    /// Writes all that `source` has from `offset` on. The kernel does the copying, so call this
    /// only on a thread of ours, which gets no SIGXFSZ.
    pub(crate) fn copy_from(&mut self, source: &mut Self, mut offset: u64) -> io::Result<()> {
        loop {
            let copied = self.with(|mut to| {
                source.with(|mut from| {
                    from.seek(SeekFrom::Start(offset))?;
                    io::copy(&mut from.take(MAX_COPY), &mut to)
                })
            })?;
            if copied == 0 {
                return Ok(());
            }
            offset += copied;
            self.position += copied;
        }
    }

    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = self.with(|mut file| file.seek(to))?;
        Ok(self.position)
    }

    /// Runs `work`, and once more on a new descriptor if the program has closed this one.
    fn with<R>(&mut self, mut work: impl FnMut(&File) -> io::Result<R>) -> io::Result<R> {
        let result = self.descriptor.get().and_then(&mut work);
        if result.is_ok() || self.descriptor.get().is_ok() {
            return result;
        }
        self.descriptor = (self.reopen)()?;
        // A pipe can't seek, and has no need to.
        let _ = self.descriptor.get()?.seek(SeekFrom::Start(self.position));
        work(self.descriptor.get()?)
    }
}

impl Write for OpenFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.with(|file| files::write(file, bytes)) {
            // Another writer filled the pipe after we had waited for room.
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                Err(ErrorKind::Interrupted.into())
            }
            result => result.inspect(|&written| self.position += written as u64),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
