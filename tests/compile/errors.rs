//! Each misuse gives one error, at the tokens at fault.
//!
//! In a fixture, `//~ TOKENS => TEXT` expects an error on the line above that underlines TOKENS
//! and holds TEXT. Only our own messages are matched, so a new rustc changes nothing here.

use std::fs;

use crate::rustc::{Rustc, fixture};

#[track_caller]
fn assert_errors(name: &str) {
    let source = fs::read_to_string(fixture(name)).unwrap();
    let mut expected = Vec::new();
    for (above, line) in source.lines().enumerate() {
        if let Some(note) = line.trim().strip_prefix("//~ ") {
            expected.push((above as u64, note.split_once(" => ").unwrap()));
        }
    }
    for record in [true, false] {
        let mut compiled = Rustc::new(name).record(record).check();
        compiled.diagnostics.sort();
        for (found, (line, (underlined, text))) in compiled.diagnostics.iter().zip(&expected) {
            assert_eq!(
                (found.line, &*found.underlined),
                (*line, *underlined),
                "{found:?}"
            );
            assert!(found.message.contains(text), "{found:?} lacks {text:?}");
        }
        assert_eq!(
            compiled.diagnostics.len(),
            expected.len(),
            "{}",
            compiled.rendered
        );
    }
}

#[test]
fn malformed_arguments() {
    assert_errors("errors/arguments.rs");
}

#[test]
fn mistakes_in_a_spec() {
    assert_errors("errors/specs.rs");
}

#[test]
fn arguments_on_the_wrong_item() {
    assert_errors("errors/items.rs");
}

#[test]
fn a_second_allocator_leads_to_the_fix() {
    let compiled = Rustc::new("errors/allocator.rs").compile();
    assert!(
        compiled.rendered.contains("write_allocator_eq_false"),
        "{}",
        compiled.rendered
    );
}
