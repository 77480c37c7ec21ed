//! Tells the format of some bytes, and reads the profile in them within limits of size.

mod content;
mod expansion;
mod folded;
mod pprof;
mod tables;
mod weights;
mod wire;

use std::io::{self, BufReader, Cursor, ErrorKind, Read};

use flate2::bufread::MultiGzDecoder;
use profiled_format::{Profile, units};

pub use content::Content;

/// How much of an input tells its format.
const HEAD: u64 = 4096;
const BUFFER: usize = 32 << 10;

/// The most that one record or line may hold.
const MAX_RECORD: usize = 16 << 20;
const MAX_DEPTH: usize = 100_000;
const MAX_SAMPLES: usize = 16_000_000;
/// The most strings, functions, locations and sets of labels in one input.
const MAX_ENTRIES: usize = 8_000_000;

/// What may be downloaded or gunzipped, unless the user gives a size.
pub const DEFAULT_MAX_SIZE: u64 = 256 << 20;
/// Within that, a gzip may expand to so many times its size, and `FREE_GUNZIP` more. Real pprof
/// files reach about 10, and folded stacks about 50.
const MAX_GZIP_RATIO: u64 = 100;
const FREE_GUNZIP: u64 = 4 << 20;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// `max_size` bounds what is decompressed.
pub fn profile(reader: Box<dyn Read>, max_size: Option<u64>) -> io::Result<Profile> {
    let (mut head, mut reader) = peek(reader)?;
    if head.starts_with(GZIP_MAGIC) {
        (head, reader) = peek(gunzip(reader, max_size)?)?;
    }
    if head.is_empty() {
        return Err(invalid("it is empty"));
    }
    // Its limit is never reached, and counts the bytes.
    let mut reader = reader.take(u64::MAX);
    let refusal = |what, advice| {
        invalid(format!(
            "it is {what}, not pprof or folded stacks; {advice}"
        ))
    };
    let profile = match Content::of(&head) {
        Content::Pprof => pprof::read(BufReader::with_capacity(BUFFER, &mut reader))?,
        Content::Folded | Content::UnknownText => folded::read(&mut reader)?,
        Content::View(what) => return Err(refusal(what, "give the profile that it was made from")),
        Content::Other(what, advice) => return Err(refusal(what, advice)),
        Content::UnknownBinary => return Err(invalid("it is neither pprof nor folded stacks")),
    };
    expansion::check(&profile, u64::MAX - reader.limit())?;
    Ok(profile)
}

/// What `reader` holds, gzipped or not.
pub fn content(reader: Box<dyn Read>) -> io::Result<Content> {
    let (mut head, reader) = peek(reader)?;
    if head.starts_with(GZIP_MAGIC) {
        let Ok(unzipped) = peek(Box::new(MultiGzDecoder::new(BufReader::new(reader)))) else {
            return Ok(Content::UnknownBinary);
        };
        head = unzipped.0;
    }
    Ok(Content::of(&head))
}

/// A profile takes several times its size in memory, so a first pass measures it and keeps nothing.
fn gunzip(reader: Box<dyn Read>, max_size: Option<u64>) -> io::Result<Box<dyn Read>> {
    let mut zipped = Vec::new();
    limited(reader, max_size.unwrap_or(DEFAULT_MAX_SIZE)).read_to_end(&mut zipped)?;
    let in_proportion = FREE_GUNZIP + MAX_GZIP_RATIO * zipped.len() as u64;
    let max_size = max_size.unwrap_or(in_proportion.min(DEFAULT_MAX_SIZE));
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
fn check_count(count: usize, max: usize, what: &str) -> io::Result<()> {
    if count > max {
        return Err(invalid(format!(
            "it has more than the limit of {} {what}",
            units::count(max as u64)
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
