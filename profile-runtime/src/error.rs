//! What can go wrong, in words that name the thing, the cause and the next step.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// A mistake in a spec, or a failure of the profiler.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    message: String,
    path: Option<PathBuf>,
    io_kind: Option<io::ErrorKind>,
}

impl Error {
    /// The file that could not be written, if that is what failed.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The operating system's reason, if it gave one.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        self.io_kind
    }

    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self {
            message: message.to_string(),
            path: None,
            io_kind: None,
        }
    }
}

#[cfg(recording)]
impl Error {
    /// `can't ACTION: CAUSE`, as in `can't listen on localhost:6060: Address in use`.
    pub(crate) fn io(action: fmt::Arguments<'_>, cause: &io::Error) -> Self {
        Self {
            io_kind: Some(cause.kind()),
            ..Self::new(format_args!("can't {action}: {cause}"))
        }
    }

    /// A file could not be written.
    pub(crate) fn write(path: &Path, cause: &io::Error) -> Self {
        use io::ErrorKind::*;
        let step = match cause.kind() {
            StorageFull | QuotaExceeded => "free some space, or point `dir=` at another disk",
            FileTooLarge => "raise the limit on file size (`ulimit -f`)",
            BrokenPipe | TimedOut | NotConnected => {
                "start its reader first, or name a regular file"
            }
            // EMFILE, which has no kind.
            _ if cfg!(unix) && cause.raw_os_error() == Some(24) => {
                "raise the limit on open files (`ulimit -n`)"
            }
            WouldBlock | OutOfMemory => "raise the limit on threads or on memory",
            _ => "name another target, or set `dir=`",
        };
        let error = Self::io(format_args!("write {}", path.display()), cause);
        Self {
            path: Some(path.to_owned()),
            ..error.advising(step)
        }
    }

    /// Adds the next step.
    pub(crate) fn advising(mut self, step: &str) -> Self {
        self.message = format!("{}; {step}", self.message);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Reads as the message, because that is what `main` prints when it returns an error.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// The failures of one recording's background work. Clones share one list.
#[cfg(recording)]
#[derive(Clone, Default)]
pub(crate) struct Errors(std::sync::Arc<std::sync::Mutex<Vec<(String, Error)>>>);

#[cfg(recording)]
impl Errors {
    /// Failures past this many are neither kept nor printed.
    const MAX_KEPT: usize = 100;

    /// Prints and keeps `error`, unless it has been reported before.
    pub(crate) fn report(&self, error: Error) {
        self.report_about(&error.to_string(), error);
    }

    /// The same, for a failure whose wording varies: once for each `topic` and cause.
    pub(crate) fn report_about(&self, topic: &str, error: Error) {
        if self.keep(topic, error.clone()) {
            crate::say::warn(format_args!("{error}"));
        }
    }

    /// Keeps it without printing, and says whether it is new.
    pub(crate) fn keep(&self, topic: &str, error: Error) -> bool {
        let mut list = crate::lock(&self.0);
        let known = list
            .iter()
            .any(|(about, old)| about == topic && old.io_kind == error.io_kind);
        if known || list.len() == Self::MAX_KEPT {
            return false;
        }
        list.push((topic.to_owned(), error));
        true
    }

    /// Oldest first.
    pub(crate) fn list(&self) -> Vec<Error> {
        let list = crate::lock(&self.0);
        list.iter().map(|(_, error)| error.clone()).collect()
    }
}
