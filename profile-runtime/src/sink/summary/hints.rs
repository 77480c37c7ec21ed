//! Advice on the build, where a profile shows that another would tell more.
//!
//! The profile shows that something is missing, and the executable is then asked why.

use std::path::Path;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use profiled_format::{Location, Origin, Profile};
use profiled_spec::Kind;
use profiled_symbols::{Error, Source, Symbols};

use crate::capture::unwind;
use crate::collect::TRUNCATED;
use crate::sink::results::Results;

const IN_PROFILE: &str = "under [profile.release] in Cargo.toml";

/// Those that apply, and that this process has yet to give.
pub(super) fn for_the_build(results: &Results) -> impl Iterator<Item = String> {
    static GIVEN: AtomicU8 = AtomicU8::new(0);
    let first =
        |hint: fn(&Profile) -> Option<String>| results.profiles().find_map(|(_, it)| hint(it));
    let is_unoptimized = results.snapshot().samples(Kind::Cpu) != 0 && cfg!(debug_assertions);
    let unoptimized = "A debug build spends its time elsewhere than a release does: add --release.";
    let hints = [
        first(for_names).or_else(|| first(for_lines)),
        first(for_callers),
        is_unoptimized.then(|| unoptimized.into()),
    ];
    let is_new = |bit: u8| GIVEN.fetch_or(bit, Relaxed) & bit == 0;
    let numbered = (0..).zip(hints);
    numbered.filter_map(move |(at, hint)| hint.filter(|_| is_new(1 << at)))
}

/// If most of the executable's frames have no name. One that is stripped names its exports.
fn for_names(profile: &Profile) -> Option<String> {
    let unnamed = in_executable(profile).filter(|it| it.lines.is_empty());
    if 2 * unnamed.count() <= in_executable(profile).count() {
        return None;
    }
    let settings = format!("strip = false and debug = 1 {IN_PROFILE}");
    match inspect(profile, &[]) {
        Ok(symbols) if symbols.has_symbol_table => None,
        Ok(_) => Some(format!(
            "This binary is stripped, so its functions have no names: set {settings}."
        )),
        // Only ELF files can be asked.
        Err(Error::Malformed) => Some(format!(
            "No function names were found. They need {settings}."
        )),
        Err(error) => Some(format!(
            "Functions have no names, as the executable can't be read: {error}."
        )),
    }
}

/// If Rust functions have names, but only std's have lines, which it brings along.
fn for_lines(profile: &Profile) -> Option<String> {
    let mut without = Vec::new();
    for location in in_executable(profile) {
        let Some(outermost) = location.lines.last() else {
            continue;
        };
        let function = &profile.functions[outermost.function as usize];
        if function.file.ends_with(".rs") && !Origin::is_std("", &function.file) {
            return None;
        }
        if function.file.is_empty() && is_rust(profile, location) {
            without.push(location.address);
        }
    }
    without.first()?;
    match inspect(profile, &without) {
        Ok(Symbols {
            missing_split_file: Some(path),
            ..
        }) => Some(format!(
            "Source lines are missing, as split debug info such as {} is not there.",
            path.display()
        )),
        Ok(symbols) if symbols.has_lines => None,
        Ok(_) => Some(format!(
            "For source lines and inlined functions, add debug = 1 {IN_PROFILE}."
        )),
        Err(Error::Malformed) => Some(format!(
            "No source lines were found. They need debug = 1 {IN_PROFILE}."
        )),
        Err(_) => None,
    }
}

/// If a stack is cut short in Rust code that has no unwind table. Where ours has none, it is cut
/// before its first frame.
fn for_callers(profile: &Profile) -> Option<String> {
    let location = |index: u32| &profile.locations[index as usize];
    let is_cut = |root: u32| {
        let name = |line: &profiled_format::Line| &*profile.functions[line.function as usize].name;
        location(root).lines.first().map(name) == Some(TRUNCATED)
    };
    let mut cuts = profile
        .samples
        .iter()
        .filter_map(|sample| match *sample.stack {
            [.., last, root] if is_cut(root) && is_rust(profile, location(last)) => {
                Some(location(last).address)
            }
            [.., root] if is_cut(root) => Some(for_callers as *const () as u64),
            _ => None,
        });
    cuts.any(unwind::lacks_table).then(|| {
        "Stacks are cut short, as this build has no unwind tables: add -Cforce-unwind-tables=yes to RUSTFLAGS.".into()
    })
}

fn is_rust(profile: &Profile, location: &Location) -> bool {
    location.lines.last().is_some_and(|outermost| {
        let symbol = &profile.functions[outermost.function as usize].system_name;
        // In the legacy mangling, only the hash tells Rust from C++.
        symbol.starts_with("_R") || symbol.starts_with("_ZN") && symbol.contains("17h")
    })
}

fn in_executable(profile: &Profile) -> impl Iterator<Item = &Location> {
    profile.locations.iter().filter(|it| it.mapping == Some(0))
}

/// What the executable's file says of these addresses.
fn inspect(profile: &Profile, addresses: &[u64]) -> Result<Symbols, Error> {
    let executable = &profile.mappings[0];
    let offset = |address: &u64| address - executable.start + executable.offset;
    let offsets: Vec<_> = addresses.iter().map(offset).collect();
    let file = Source::File(Path::new(&*executable.file));
    profiled_symbols::symbolize(file, &executable.build_id, &offsets)
}
