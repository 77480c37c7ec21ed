//! The names in real Mach-O and PDB files, as LLVM's tools list them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use profiled_symbols::Frame;

fn listing(name: &str) -> String {
    let folder = PathBuf::from(std::env::var_os("FOREIGN_FILES").unwrap());
    std::fs::read_to_string(folder.join(name)).unwrap()
}

#[track_caller]
fn assert_readable(frames: impl Iterator<Item = Frame>, expected: &[&str]) {
    let names: BTreeSet<_> = frames.map(|it| it.name).collect();
    for name in expected {
        assert!(names.contains(*name), "no {name} in {names:?}");
    }
    let is_raw = |it: &&String| it.contains("7foreign") || it.contains("closure$");
    assert_eq!(names.iter().find(is_raw), None);
}

#[test]
#[ignore = "needs the files that `.ci/check-targets formats` links"]
fn mach_o_symbols_are_demangled() {
    for (mangling, method) in [
        ("legacy", "foreign::Parser::advance"),
        ("v0", "<foreign::Parser>::advance"),
    ] {
        let symbols = listing(&format!("{mangling}.dylib.symbols"));
        let names = symbols.lines().filter_map(|it| it.rsplit(' ').next());
        assert_readable(
            names.map(Frame::from_mach_o_symbol),
            &["foreign::leaf", "exported", method],
        );
    }
}

#[test]
#[ignore = "needs the files that `.ci/check-targets formats` links"]
fn pdb_names_are_demangled_or_respelled() {
    for mangling in ["legacy", "v0"] {
        let records = listing(&format!("{mangling}.pdb.symbols"));
        let names = |kind| {
            let of_kind = records.lines().filter(move |it| it.contains(kind));
            of_kind.filter_map(|it| it.split('`').nth(1))
        };
        let public = names("S_PUB32").map(|it| it.strip_prefix('_').unwrap_or(it));
        assert_readable(
            public.map(Frame::from_dbghelp_name),
            &["exported", "foreign::other::public"],
        );
        let closure = "foreign::{impl#0}::advance::{closure#0}";
        assert_readable(
            names("PROC32").map(Frame::from_dbghelp_name),
            &["foreign::leaf", closure],
        );
    }
}
