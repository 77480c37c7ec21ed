//! The tables of the manual's page on specs agree with the parser.

use profiled_spec::{Kind, names, parse};

fn page() -> String {
    std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/spec.md")).unwrap()
}

/// The rows of the table with this first heading. A cell is the words that it has in backticks.
fn table(heading: &str) -> Vec<Vec<Vec<String>>> {
    let words = |cell: &str| {
        cell.split('`')
            .skip(1)
            .step_by(2)
            .map(String::from)
            .collect()
    };
    let page = page();
    let lines = page
        .lines()
        .skip_while(|line| !line.starts_with(&format!("| {heading} |")));
    let rows = lines.skip(2).take_while(|line| line.starts_with('|'));
    rows.map(|row| row.split('|').skip(1).map(words).collect())
        .collect()
}

#[test]
fn it_lists_every_name_and_no_other() {
    let kinds = table("Kind").into_iter().flat_map(|row| row[..2].concat());
    let mut listed: Vec<_> = kinds
        .chain(table("Option").into_iter().map(|row| row[0].concat()))
        .collect();
    let mut known = names();
    listed.sort();
    known.sort();
    assert_eq!(listed, known);
}

#[test]
fn aliases_belong_to_their_kinds() {
    for row in table("Kind") {
        for alias in &row[1] {
            assert_eq!(Kind::from_name(alias).unwrap().name(), row[0][0]);
        }
        if row[0] == ["all"] {
            assert_eq!(parse("all").unwrap(), parse(&row[2][0]).unwrap());
        }
    }
}

#[test]
fn defaults_are_the_defaults() {
    let base = "all,web,mem_limit=1GiB";
    for row in table("Option").iter().filter(|row| !row[2].is_empty()) {
        let spec = format!("{base},{}={}", row[0][0], row[2][0]);
        assert_eq!(parse(&spec).unwrap(), parse(base).unwrap(), "{spec}");
    }
}

#[test]
fn options_need_the_kinds_that_it_says() {
    for row in table("Option").iter().filter(|row| !row[4].is_empty()) {
        let name = row[0][0].replace("tag", "tag.key");
        let value = row[2].first().map_or("x", |default| default);
        let accepts = |kind: &str| parse(&format!("{kind},{name}={value}")).is_ok();
        for kind in [
            "cpu", "mem", "lock", "block", "wall", "threads", "time", "trace", "memstats", "web",
        ] {
            assert_eq!(
                accepts(kind),
                row[4].contains(&kind.into()),
                "{kind} with {name}"
            );
        }
        assert!(
            row[4] != ["push"] || accepts("push:http://localhost"),
            "{name}"
        );
    }
}
