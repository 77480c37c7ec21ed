//! Turns addresses into function names, files and lines for the profiled crate.

use std::path::Path;
use std::{fmt, io};

/// Where an ELF module's bytes are.
#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// An executable, a shared library or a separate debug file.
    File(&'a Path),
    /// An image that has no file, such as the vDSO.
    Bytes(&'a [u8]),
}

/// One function at an address.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Frame {
    /// The demangled name, without its hash.
    pub name: String,
    /// The name that the linker saw. Empty where it is unknown, or the same as `name`.
    pub mangled: String,
    /// The source file. Empty where it is unknown.
    pub file: String,
    /// The source line. 0 where it is unknown.
    pub line: u32,
}

/// What a module says about a batch of offsets.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    /// For each offset, in the order given, its frames, innermost first. Empty where none is known.
    pub frames: Vec<Vec<Frame>>,
    /// Whether line tables were found.
    pub has_lines: bool,
    /// Whether a full symbol table was found. A stripped module names only what it exports.
    pub has_symbol_table: bool,
}

/// Why a module gave no symbols. The message leaves naming the file to the caller.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The file can't be read.
    Io(io::Error),
    /// The bytes are not a 64-bit ELF module.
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
            Error::Malformed => out.write_str("it is damaged, or not a 64-bit ELF file"),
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

/// Looks up file offsets (address - mapping's start + mapping's file offset) in one module.
///
/// `build_id` is in hex; an empty one accepts any module. Offsets may repeat and come in any order.
/// For a return address, pass the offset minus one. Nothing stays mapped or cached afterwards.
pub fn symbolize(_source: Source<'_>, _build_id: &str, _offsets: &[u64]) -> Result<Symbols, Error> {
    Err(Error::Io(io::ErrorKind::Unsupported.into()))
}

/// A module's build ID in lower-case hex. Empty if it has none.
pub fn build_id(_source: Source<'_>) -> Result<String, Error> {
    Err(Error::Io(io::ErrorKind::Unsupported.into()))
}
