//! Turns addresses into function names, files and lines for the profiled crate.
//!
//! The symbol table names the outermost function at an address, and DWARF adds files, lines and
//! inlined calls. Either may be in a separate debug file, found by build ID or `.gnu_debuglink`,
//! and DWARF may be split into `.dwo` files or a `.dwp` package.

mod bytes;
mod debug_file;
mod demangle;
mod error;
mod functions;
mod lines;
mod module;
mod plt;
mod ranges;
mod rows;
mod scopes;
mod split;
mod table;

use std::path::{Path, PathBuf};

use bytes::Bytes;
pub use bytes::{OPENER, Opener};
pub use error::Error;
use lines::Sections;
use module::Module;
use table::{Function, Table};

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
    /// The demangled name, without its hash. Line tables alone give an inlined function no path.
    pub name: String,
    /// The name that the linker saw. Empty for a name that was never mangled.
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
    /// Whether the module has line tables, and they cover every offset.
    pub has_lines: bool,
    /// Whether a full symbol table was found. A stripped module names only what it exports.
    pub has_symbol_table: bool,
    /// A file of split debug info that an offset needs, and that is missing or of another build.
    pub missing_split_file: Option<PathBuf>,
}

/// Looks up file offsets (address - mapping's start + mapping's file offset) in one module.
///
/// `build_id` is in hex; an empty one accepts any module. Offsets may repeat and come in any order.
/// For a return address, pass the offset minus one. Nothing stays mapped or cached afterwards.
///
/// A function's first byte stands for the function as a whole, and has no inlined calls: it is how
/// a stack names a function that has left by a tail call.
pub fn symbolize(source: Source<'_>, build_id: &str, offsets: &[u64]) -> Result<Symbols, Error> {
    let bytes = Bytes::open(source)?;
    let module = Module::parse(&bytes)?;
    let (expected, found) = (build_id.trim(), module.build_id());
    if !expected.is_empty() && !expected.eq_ignore_ascii_case(&found) {
        let expected = expected.into();
        return Err(Error::WrongBuild { expected, found });
    }

    // A deleted executable can still be read through `/proc/self/exe`, but has no directory.
    let path = match source {
        Source::File(path) => Some(path.canonicalize().unwrap_or_else(|_| path.into())),
        Source::Bytes(_) => None,
    };
    let separate = path.as_ref().and_then(|it| debug_file::find(it, &module));
    let debug = separate
        .as_ref()
        .and_then(|it| Module::parse(&it.bytes).ok());
    let full_table = Table::full(&module).or_else(|| Table::full(debug.as_ref()?));
    let (dwarf, its_bytes) = match (&debug, &separate) {
        (Some(debug), Some(file)) if file.wants_lines => (Sections::of(debug), &file.bytes),
        _ => (Sections::of(&module), &bytes),
    };

    let addresses = module.addresses(offsets);
    let mut sorted: Vec<u64> = addresses.iter().flatten().copied().collect();
    sorted.sort_unstable();
    sorted.dedup();
    let functions = match &full_table {
        Some(table) => table.functions(&module, &sorted),
        None => Table::exports(&module).functions(&module, &sorted),
    };

    let outermost = |(&address, function): (&u64, &Option<Function<'_>>)| {
        let frame = function.map(|it| Frame::from_symbol(it.name));
        Vec::from_iter(frame.or_else(|| plt::stub(&module, address)))
    };
    let mut frames: Vec<_> = sorted.iter().zip(&functions).map(outermost).collect();
    let coverage = dwarf.as_ref().map(|dwarf| {
        dwarf.describe(path.as_deref(), &sorted, &mut frames, &|| {
            its_bytes.release()
        })
    });
    for ((&address, function), frames) in sorted.iter().zip(&functions).zip(&mut frames) {
        if function.is_some_and(|it| it.start == address) {
            frames.drain(..frames.len().saturating_sub(1));
        }
    }

    let frames_at = |address| frames[sorted.partition_point(|&other| other < address)].clone();
    Ok(Symbols {
        frames: addresses
            .iter()
            .map(|address| address.map_or(Vec::new(), frames_at))
            .collect(),
        has_lines: coverage.as_ref().is_some_and(|it| it.is_whole),
        has_symbol_table: full_table.is_some(),
        missing_split_file: coverage.and_then(|it| it.missing_split_file),
    })
}

/// A module's build ID in lower-case hex. Empty if it has none.
pub fn build_id(source: Source<'_>) -> Result<String, Error> {
    Ok(Module::parse(&Bytes::open(source)?)?.build_id())
}
