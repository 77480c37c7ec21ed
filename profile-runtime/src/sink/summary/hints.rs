//! Advice on the build, where a profile shows that another would tell more.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use profiled_format::Profile;
use profiled_spec::Kind;

use crate::sink::results::Results;

const STRIPPED: &str = "This binary is stripped, so its functions have no names: set strip = false \
                        under [profile.release] in Cargo.toml.";
const NO_LINES: &str = "For source lines and inlined functions, add debug = \"line-tables-only\" \
                        under [profile.release] in Cargo.toml.";
const UNOPTIMIZED: &str =
    "A debug build spends its time elsewhere than a release does: add --release.";

/// Those that apply, and that this process has yet to give.
pub(super) fn for_the_build(results: &Results) -> impl Iterator<Item = &'static str> {
    static GIVEN: AtomicU8 = AtomicU8::new(0);
    let any = |test: fn(&Profile) -> bool| results.profiles().any(|(_, it)| test(it));
    let has_times = results.snapshot().samples(Kind::Cpu) != 0;
    let hints = [
        (any(lacks_names), STRIPPED),
        (any(lacks_lines), NO_LINES),
        (has_times && cfg!(debug_assertions), UNOPTIMIZED),
    ];
    let is_new = |bit: u8| GIVEN.fetch_or(bit, Relaxed) & bit == 0;
    let due = (0..)
        .zip(hints)
        .filter(move |(at, it)| it.0 && is_new(1 << at));
    due.map(|(_, (_, hint))| hint)
}

/// Whether most of the executable's frames have no name. One that is stripped names its exports.
fn lacks_names(profile: &Profile) -> bool {
    let in_executable = || profile.locations.iter().filter(|it| it.mapping == Some(0));
    2 * in_executable().filter(|it| it.lines.is_empty()).count() > in_executable().count()
}

/// Whether the program's own functions have names but no lines. Std brings its own line tables.
fn lacks_lines(profile: &Profile) -> bool {
    let in_executable = profile.locations.iter().filter(|it| it.mapping == Some(0));
    let mut outermost = in_executable.filter_map(|it| it.lines.last()).peekable();
    let is_std = |file: &str| {
        ["/rustc/", "/rust/deps/", "library/"]
            .iter()
            .any(|it| file.starts_with(it))
    };
    outermost.peek().is_some()
        && outermost.all(|it| it.line == 0 || is_std(&profile.functions[it.function as usize].file))
}
