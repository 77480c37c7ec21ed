//! Marked code compiles, warns and behaves as the plain code does.

use std::fs;

use crate::rustc::{Compiled, Diagnostic, Rustc};

const EDITIONS: [&str; 3] = ["2018", "2021", "2024"];

/// The plain build, and the marked one.
fn both(rustc: impl Fn() -> Rustc, finish: fn(Rustc) -> Compiled) -> [Compiled; 2] {
    [finish(rustc()), finish(rustc().flags(&["--cfg=marked"]))]
}

#[track_caller]
fn assert_same_output(name: &str) {
    for edition in EDITIONS {
        let [plain, marked] = both(|| Rustc::new(name).edition(edition), Rustc::compile);
        let expected = plain.stdout(None);
        assert!(expected.lines().count() > 10, "{expected}");
        assert_eq!(marked.stdout(None), expected, "idle, in {edition}");
        let recording = marked.stdout(Some("time:time.json,exact"));
        assert_eq!(recording, expected, "recording, in {edition}");
        assert!(marked.directory.path().join("time.json").exists());
        assert_eq!(marked.diagnostics, plain.diagnostics, "{}", marked.rendered);
    }
}

#[track_caller]
fn same_diagnostics(rustc: impl Fn() -> Rustc) -> Vec<Diagnostic> {
    let [mut plain, mut marked] = both(rustc, Rustc::check);
    plain.diagnostics.sort();
    marked.diagnostics.sort();
    assert_eq!(marked.diagnostics, plain.diagnostics, "{}", marked.rendered);
    plain.diagnostics
}

#[test]
fn every_shape_of_function_behaves_as_before() {
    assert_same_output("same/shapes.rs");
}

#[test]
fn values_drop_in_the_same_order() {
    assert_same_output("same/drop_order.rs");
}

#[test]
fn a_macros_fragments_keep_their_grouping() {
    assert_same_output("same/fragments.rs");
    let unrecorded = || Rustc::new("same/fragments.rs").record(false);
    let [plain, marked] = both(unrecorded, Rustc::compile).map(|it| it.stdout(None));
    assert!(plain.starts_with("30\n30\n"), "{plain}");
    assert_eq!(marked, plain);
}

#[test]
fn a_deep_chain_of_async_functions_is_still_send() {
    for compiled in both(|| Rustc::new("same/deep.rs"), Rustc::compile) {
        assert_eq!(compiled.stdout(None), "Ready(18)");
    }
}

#[test]
fn the_only_warning_under_strict_lints_is_the_unused_function() {
    for record in [true, false] {
        let warnings = same_diagnostics(|| Rustc::new("same/lints.rs").record(record).clippy());
        let underlined: Vec<_> = warnings.iter().map(|it| &it.underlined).collect();
        assert_eq!(underlined, ["never_called"], "{warnings:?}");
    }
}

#[test]
fn a_half_typed_body_gets_only_rustcs_own_errors() {
    for name in ["same/half_typed.rs", "same/mistyped.rs"] {
        assert!(same_diagnostics(|| Rustc::new(name)).len() >= 2);
    }
}

#[test]
fn a_renamed_dependency_and_shadowed_names_compile() {
    for (edition, record) in [("2018", true), ("2024", true), ("2024", false)] {
        let rustc = Rustc::new("same/renamed.rs").renamed("prof");
        let compiled = rustc.edition(edition).record(record).check();
        assert_eq!(compiled.rendered, "");
    }
    assert_eq!(same_diagnostics(|| Rustc::new("same/shadowed.rs")), []);
}

#[test]
fn without_record_the_machine_code_is_the_same() {
    let assembly = |name, record, level| {
        let flags = ["--emit=asm", "-Ccodegen-units=1", level];
        both(
            || Rustc::new(name).record(record).flags(&flags),
            Rustc::compile,
        )
        .map(|compiled| {
            compiled.assert_built();
            fs::read_to_string(compiled.directory.path().join("app.s")).unwrap()
        })
    };
    for name in ["same/shapes.rs", "same/statements.rs"] {
        let [plain, marked] = assembly(name, false, "-O");
        assert!(plain == marked, "{name} differs");
    }
    let [plain, marked] = assembly("same/statements.rs", true, "-O");
    assert!(plain != marked, "the comparison can't see a difference");
}
