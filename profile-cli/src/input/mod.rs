//! Opens a file, standard input or a URL, and reads the profile in it whatever its format.

mod decode;
mod url;

use std::ffi::OsString;
use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::PathBuf;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use profiled_format::{Profile, escape, frames};

use crate::error::Error;
pub use decode::{Content, content};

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
    pub fn read(&self, max_size: Option<u64>) -> Result<Profile, Error> {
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

    fn decode(&self, max_size: Option<u64>) -> io::Result<Profile> {
        let reader: Box<dyn Read> = match self {
            Input::File(path) => Box::new(File::open(path)?),
            Input::Stdin => Box::new(io::stdin()),
            Input::Url(url) => {
                let max_size = max_size.unwrap_or(decode::DEFAULT_MAX_SIZE);
                Box::new(decode::limited(url::open(url)?, max_size))
            }
        };
        decode::profile(reader, max_size)
    }
}

/// Reads one input after another, showing progress if standard error is a terminal.
pub fn read_each(
    inputs: &[Input],
    max_size: Option<u64>,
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
