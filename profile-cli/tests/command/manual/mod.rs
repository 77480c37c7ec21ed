//! The manual agrees with the code. This is the one package that has both the specs and the command.

mod commands;
mod pages;
mod specs;

use pages::{Page, files, read, root};

/// How the blocks open that are neither code nor input: two diagrams, and two sample messages.
const ILLUSTRATIONS: [&str; 4] = [
    "guard  site",
    "spec = recording",
    "profiled: can't write",
    "profiled: memstats:",
];

#[test]
fn every_code_block_is_covered() {
    let doctests = read("src/lib.rs");
    let examples = ["examples", "examples/ecosystem/src/bin"].map(|folder| files(folder, ".rs"));
    let examples: Vec<String> = examples.concat().iter().map(|path| read(path)).collect();
    for Page { path, blocks, .. } in pages::all() {
        for (language, text) in blocks {
            let (covered, advice) = match &*language {
                "rust" | "rust,no_run" | "rust,test_harness" => (
                    doctests.contains(&format!("#[doc = include_str!(\"../{path}\")]")),
                    "add the page to `mod manual` in src/lib.rs",
                ),
                "rust,ignore" => (
                    examples.iter().any(|example| example.contains(&text)),
                    "make it a doctest, or an exact excerpt of an example",
                ),
                "sh" | "console" | "spec" | "spec-mistake" | "toml" => continue,
                _ => (
                    ILLUSTRATIONS.iter().any(|start| text.starts_with(start)),
                    "give it a language that a test reads",
                ),
            };
            assert!(covered, "{path}: nothing covers this; {advice}:\n{text}");
        }
    }
}

#[test]
fn relative_links_resolve() {
    for Page { path, links, .. } in pages::all() {
        let folder = path.rsplit_once('/').map_or(".", |(folder, _)| folder);
        for link in links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => path.clone(),
                _ => format!("{folder}/{file}"),
            };
            assert!(root().join(&target).exists(), "{path}: no file for {link}");
            assert!(
                anchor.is_empty() || Page::parse(&target).anchors.contains(&anchor.into()),
                "{path}: no heading for {link}"
            );
        }
    }
}
