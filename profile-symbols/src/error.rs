//! Why a module can't be read.

use std::{fmt, io};

/// Why a module gave no symbols. The message leaves naming the file to the caller.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The file can't be read.
    Io(io::Error),
    /// The bytes are not an ELF module.
    Malformed,
    /// The module is another build than the one that was profiled.
    WrongBuild {
        /// The build ID that was asked for, in hex.
        expected: String,
        /// The module's own, in hex. Empty if it has none.
        found: String,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Io(error) => error.fmt(out),
            Error::Malformed => out.write_str("it is damaged, or not an ELF file"),
            Error::WrongBuild { expected, found } => {
                let found = if found.is_empty() { "missing" } else { found };
                write!(
                    out,
                    "its build ID is {found}, but the profiled build's is {expected}"
                )
            }
        }
    }
}

impl std::error::Error for Error {}
