//! What ends a command with status 2.

use std::fmt::{self, Display};

/// One line: the thing, then the cause and the next step.
#[derive(Debug)]
pub struct Error(String);

impl Error {
    pub fn new(thing: impl Display, cause: impl Display) -> Self {
        Self(format!("{thing}: {cause}"))
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}
