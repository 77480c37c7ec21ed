//! Tells the format of some bytes, and reads the profile in them within limits of size.

mod folded;
mod pprof;
mod tables;
mod wire;

use std::io::{self, BufReader, Cursor, ErrorKind, Read};

use flate2::bufread::MultiGzDecoder;
use profiled_format::{Profile, units};

/// How much of an input tells its format.
const HEAD: u64 = 4096;
const BUFFER: usize = 32 << 10;

/// The most that one record or line may hold.
const MAX_RECORD: usize = 16 << 20;
const MAX_SAMPLES: usize = 16_000_000;
/// The most strings, functions, locations and sets of labels in one input.
const MAX_ENTRIES: usize = 8_000_000;

/// `max_size` bounds what is decompressed.
pub fn profile(reader: Box<dyn Read>, max_size: u64) -> io::Result<Profile> {
    let (mut head, mut reader) = peek(reader)?;
    if head.starts_with(b"\x1f\x8b") {
        (head, reader) = peek(gunzip(reader, max_size)?)?;
    }
    if head.is_empty() {
        return Err(invalid("it is empty"));
    }
    // A pprof file opens with small field numbers and lengths, which no text has.
    let is_utf16 = head.starts_with(b"\xff\xfe") || head.starts_with(b"\xfe\xff");
    if !is_utf16 && head.iter().any(|byte| matches!(byte, 0x00 | 0x08 | 0x12)) {
        pprof::read(BufReader::with_capacity(BUFFER, reader))
    } else {
        folded::read(reader)
    }
}

/// A profile takes several times its size in memory, so a first pass measures it and keeps nothing.
fn gunzip(reader: Box<dyn Read>, max_size: u64) -> io::Result<Box<dyn Read>> {
    let mut zipped = Vec::new();
    limited(reader, max_size).read_to_end(&mut zipped)?;
    let expanded = MultiGzDecoder::new(&zipped[..]);
    io::copy(&mut limited(expanded, max_size), &mut io::sink())?;
    Ok(Box::new(MultiGzDecoder::new(Cursor::new(zipped))))
}

/// A reader that fails once it has given `max_size` bytes.
pub fn limited(inner: impl Read, max_size: u64) -> impl Read {
    Limited {
        inner,
        left: max_size,
        max_size,
    }
}

/// The first bytes, and a reader that still starts with them.
fn peek(mut reader: Box<dyn Read>) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut head = Vec::new();
    reader.by_ref().take(HEAD).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(reader))))
}

fn invalid(cause: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, cause.into())
}

#[inline]
fn check_count(count: usize, most: usize, what: &str) -> io::Result<()> {
    if count > most {
        return Err(invalid(format!(
            "it has more than the limit of {} {what}",
            units::count(most as u64)
        )));
    }
    Ok(())
}

/// Fails past its limit, where `Take` would end as if all were read.
struct Limited<R> {
    inner: R,
    left: u64,
    max_size: u64,
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.left = self.left.checked_sub(count as u64).ok_or_else(|| {
            invalid(format!(
                "it expands past {}; if that is right, raise --max-size",
                units::bytes(self.max_size)
            ))
        })?;
        Ok(count)
    }
}
