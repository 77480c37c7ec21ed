//! Opens a file, standard input or a URL, and reads the profile in it whatever its format.

mod folded;
mod pprof;
mod selection;
mod tables;
mod url;
mod wire;

use std::ffi::OsString;
use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, BufReader, Cursor, ErrorKind, Read};
use std::path::PathBuf;
use std::time::Duration;

use flate2::read::MultiGzDecoder;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use profiled_format::{Profile, escape, frames, units};

use crate::error::Error;
pub use selection::{Selection, sample_type};

/// How much of an input tells its format.
const HEAD: u64 = 4096;
const BUFFER: usize = 32 << 10;

/// The most that one record or line may hold.
const MAX_RECORD: usize = 16 << 20;
const MAX_SAMPLES: usize = 16_000_000;
/// The most strings, functions, locations and sets of labels in one input.
const MAX_ENTRIES: usize = 8_000_000;

/// Where a profile comes from.
#[derive(Clone)]
pub enum Input {
    File(PathBuf),
    Stdin,
    Url(String),
}

impl From<OsString> for Input {
    fn from(argument: OsString) -> Self {
        let is_web = |scheme: &str| {
            ["http", "https"]
                .iter()
                .any(|web| web.eq_ignore_ascii_case(scheme))
        };
        match argument.to_str() {
            Some("-") => Input::Stdin,
            Some(url)
                if url
                    .split_once("://")
                    .is_some_and(|(scheme, _)| is_web(scheme)) =>
            {
                Input::Url(url.into())
            }
            _ => Input::File(argument.into()),
        }
    }
}

impl Display for Input {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Input::File(path) => path.display().fmt(out),
            Input::Stdin => out.write_str("standard input"),
            Input::Url(url) => profiled_spec::without_credentials(url).fmt(out),
        }
    }
}

impl Input {
    /// The profile. `max_size` bounds what is downloaded or decompressed.
    pub fn read(&self, max_size: u64) -> Result<Profile, Error> {
        let mut only = Profile::default();
        read_each(std::slice::from_ref(self), max_size, |_, profile| {
            only = profile;
            Ok(())
        })?;
        Ok(only)
    }

    /// What to call a page or a graph of `profile`: its executable, or else this input.
    pub fn title(&self, profile: &Profile) -> String {
        let executable = profile
            .mappings
            .first()
            .map(|mapping| mapping.file.to_string());
        let path = executable
            .filter(|path| !path.is_empty())
            .unwrap_or_else(|| self.to_string());
        frames::file_name(&path).to_owned()
    }

    fn decode(&self, max_size: u64) -> io::Result<Profile> {
        let limited = |inner| {
            Box::new(Limited {
                inner,
                left: max_size,
                max_size,
            })
        };
        let (mut head, mut reader) = peek(match self {
            Input::File(path) => Box::new(File::open(path)?),
            Input::Stdin => Box::new(io::stdin()),
            Input::Url(url) => limited(url::open(url)?),
        })?;
        if head.starts_with(b"\x1f\x8b") {
            (head, reader) = peek(limited(Box::new(MultiGzDecoder::new(reader))))?;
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
}

/// Reads one input after another, showing progress if standard error is a terminal.
pub fn read_each(
    inputs: &[Input],
    max_size: u64,
    mut take: impl FnMut(&Input, Profile) -> Result<(), Error>,
) -> Result<(), Error> {
    let template = if inputs.len() > 1 {
        "{bar:20} {pos}/{len} {wide_msg}"
    } else {
        "{spinner} {elapsed} {wide_msg}"
    };
    let progress = ProgressBar::new(inputs.len() as u64)
        .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear);
    if !progress.is_hidden() {
        progress.enable_steady_tick(Duration::from_millis(100));
    }
    for input in inputs {
        progress.set_message(format!("reading {}", escape::terminal(&input.to_string())));
        let profile = input.decode(max_size).map_err(|cause| match cause.kind() {
            ErrorKind::UnexpectedEof => {
                Error::new(input, "it is cut short; copy or record it again")
            }
            _ => Error::new(input, cause),
        })?;
        take(input, profile)?;
        progress.inc(1);
    }
    Ok(())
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
struct Limited {
    inner: Box<dyn Read>,
    left: u64,
    max_size: u64,
}

impl Read for Limited {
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
