//! Turns addresses into function names, files and lines for the profiled crate.
//!
//! The symbol table names the outermost function at an address, and DWARF adds files, lines and
//! inlined calls. Either may be in a separate debug file, found by build ID or `.gnu_debuglink`.

mod bytes;
mod closures;
mod crates;
mod debug_file;
mod demangle;
mod error;
mod lines;
mod module;
mod plt;
mod ranges;
mod rows;
mod scopes;
mod table;

use std::path::Path;

use bytes::Bytes;
pub use error::Error;
use lines::{Lines, Sections};
use module::Module;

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
    /// The name that the linker saw. Empty for a name that was never mangled. It equals `name` only
    /// for C++, which is left for viewers to demangle.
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

/// Looks up file offsets (address - mapping's start + mapping's file offset) in one module.
///
/// `build_id` is in hex; an empty one accepts any module. Offsets may repeat and come in any order.
/// For a return address, pass the offset minus one. Nothing stays mapped or cached afterwards.
pub fn symbolize(source: Source<'_>, build_id: &str, offsets: &[u64]) -> Result<Symbols, Error> {
    let bytes = Bytes::open(source)?;
    let module = Module::parse(&bytes)?;
    let (expected, found) = (build_id.trim(), module.build_id());
    if !expected.is_empty() && !expected.eq_ignore_ascii_case(&found) {
        let expected = expected.into();
        return Err(Error::WrongBuild { expected, found });
    }

    let separate = match source {
        Source::File(path) => debug_file::find(path, &module),
        Source::Bytes(_) => None,
    };
    let debug = separate
        .as_ref()
        .and_then(|it| Module::parse(&it.bytes).ok());
    let full_table = module.symbols().or_else(|| debug.as_ref()?.symbols());
    let (dwarf, its_bytes) = match (&debug, &separate) {
        (Some(debug), Some(file)) if file.wants_lines => (Sections::of(debug), &file.bytes),
        _ => (Sections::of(&module), &bytes),
    };

    let addresses = module.addresses(offsets);
    let mut sorted: Vec<u64> = addresses.iter().flatten().copied().collect();
    sorted.sort_unstable();
    sorted.dedup();
    let names = match &full_table {
        Some(table) => table.names(&module, &sorted),
        None => module.exports().names(&module, &sorted),
    };

    let outermost = |(&address, name): (&u64, Option<&str>)| {
        let frame = name.map(Frame::from_symbol);
        Vec::from_iter(frame.or_else(|| plt::stub(&module, address)))
    };
    let mut frames: Vec<_> = sorted.iter().zip(names).map(outermost).collect();
    if let Some(dwarf) = &dwarf {
        Lines::new(dwarf).describe(&sorted, &mut frames, &|| its_bytes.release());
    }

    let frames_at = |address| frames[sorted.partition_point(|&other| other < address)].clone();
    Ok(Symbols {
        frames: addresses
            .iter()
            .map(|address| address.map_or(Vec::new(), frames_at))
            .collect(),
        has_lines: dwarf.is_some(),
        has_symbol_table: full_table.is_some(),
    })
}

/// A module's build ID in lower-case hex. Empty if it has none.
pub fn build_id(source: Source<'_>) -> Result<String, Error> {
    Ok(Module::parse(&Bytes::open(source)?)?.build_id())
}
