//! The specs in the manual go through the parser.

use std::collections::BTreeMap;

use profiled_spec::{Config, Kind, names, parse, parse_lenient};

use super::pages::{self, Page};

const PLACEHOLDERS: [(&str, &str); 6] = [
    ("SPEC", "cpu"),
    ("=DUR", "=1s"),
    ("=SIZE", "=1MiB"),
    ("hz=N", "hz=5"),
    ("keep=N", "keep=5"),
    (":URL", ":http://localhost"),
];

/// The attribute's arguments that are no part of its spec.
const OWN_ARGUMENTS: [&str; 3] = ["env", "max_allocs", "allocator"];

fn name(item: &str) -> &str {
    let name = item.split([':', '=']).next().unwrap().trim();
    if name.starts_with("tag.") {
        "tag"
    } else {
        name
    }
}

/// The spec that a span shows, alone or in a macro.
fn in_span(span: &str) -> Option<String> {
    let between = |start, end| span.strip_prefix(start)?.strip_suffix(end);
    if let Some(arguments) = between("#[profiled(", ")]") {
        let items = arguments.split(',');
        let items = items.filter(|item| !OWN_ARGUMENTS.contains(&name(item)));
        return Some(items.collect::<Vec<_>>().join(","));
    }
    let literal = between("profile!(\"", "\")").or(between("profile!(\"", "\");"));
    let spec = literal.unwrap_or(span.trim_start_matches("--profile "));
    let has_a_name = spec.split([',', ';']).any(|it| names().contains(&name(it)));
    let is_more_than_a_name = spec.trim_end_matches('=').contains([',', ';', ':', '=']);
    let is_bare = has_a_name && is_more_than_a_name && !spec.starts_with("PROFILED=");
    (literal.is_some() || is_bare).then(|| spec.trim_end_matches("...").into())
}

fn shown(page: &Page) -> Vec<String> {
    let mut specs: Vec<String> = page.lines("spec").map(String::from).collect();
    specs.extend(page.spans.iter().filter_map(|span| in_span(span)));
    let words = page.command_lines().concat();
    specs.extend(
        words
            .iter()
            .filter_map(|word| Some(word.strip_prefix("PROFILED=")?.into())),
    );
    specs
}

#[test]
fn specs_parse() {
    let mut count = 0;
    for page in pages::all() {
        for spec in shown(&page) {
            let fill = |spec: String, (from, to): &(&str, &str)| spec.replace(from, to);
            let (_, mut errors) = parse_lenient(&PLACEHOLDERS.iter().fold(spec.clone(), fill));
            // An option may be shown without the kind that it needs.
            if !spec.contains([',', ';']) && Kind::from_name(name(&spec)).is_none() {
                errors.retain(|error| !error.to_string().contains("has no effect without"));
            }
            assert_eq!(errors, [], "{}: {spec}", page.path);
            count += 1;
        }
    }
    assert!(count > 80, "only {count} specs were found");
}

#[test]
fn mistakes_do_not() {
    let pages = pages::all();
    let mistakes: Vec<_> = pages
        .iter()
        .flat_map(|it| it.lines("spec-mistake"))
        .collect();
    assert!(!mistakes.is_empty());
    for spec in mistakes {
        parse(spec).expect_err(spec);
    }
}

#[test]
fn config_files_load() {
    let blocks = pages::all().into_iter().flat_map(|page| page.blocks);
    let files: Vec<_> = blocks.filter(|(language, _)| language == "toml").collect();
    assert!(!files.is_empty());
    for (_, text) in files {
        let tables: BTreeMap<String, Config> = toml::from_str(&text).expect(&text);
        assert_eq!(tables["profiling"].plans().unwrap().len(), 1);
    }
}
