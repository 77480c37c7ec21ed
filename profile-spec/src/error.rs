//! A mistake in a spec.

use std::fmt;

/// A mistake in a spec. The message names the item, the cause and the next step, on one line, and
/// holds no credentials.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    message: String,
    offset: usize,
    pub(crate) disables: bool,
}

impl Error {
    /// A mistake that leaves no sensible way to run its recording.
    pub(crate) fn disabling(offset: usize, message: &str) -> Self {
        Self {
            message: crate::escape::terminal(message).into(),
            offset,
            disables: true,
        }
    }

    /// A mistake that its recording can run without.
    pub(crate) fn skipping(offset: usize, message: &str) -> Self {
        Self {
            disables: false,
            ..Self::disabling(offset, message)
        }
    }

    /// Where in the spec's text the item at fault starts, in bytes.
    #[must_use]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// What lenient parsing did about the mistake, to print after it.
    #[must_use]
    pub fn outcome(&self) -> &'static str {
        if self.disables {
            "its recording is off"
        } else {
            "skipped"
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
