//! Small programs that spend their time in crates from crates.io.

use std::hint::black_box;

use regex::Regex;
use serde_json::{Value, json};

use crate::{meter, setting};

const SOURCES: [&str; 4] = [
    include_str!("calls.rs"),
    include_str!("service.rs"),
    include_str!("turns.rs"),
    include_str!("waits.rs"),
];

/// Parses Rust with `syn` and prints it with `prettyplease`, which allocate all the time.
pub fn format() {
    passes(|| {
        for source in SOURCES {
            black_box(prettyplease::unparse(&syn::parse_file(source).unwrap()));
        }
    });
}

/// Searches with `regex` and collects the matches, which allocates now and then.
pub fn search() {
    let text = SOURCES.concat();
    let patterns = [
        r"fn (\w+)(<[^>]*>)?\(",
        r"(?i)\b[a-z]+_ns\b",
        r#""([^"\\]|\\.)*""#,
        r"\b(\w+)::(\w+)\b",
        r"\d[\d_.e]*",
    ]
    .map(|pattern| Regex::new(pattern).unwrap());
    passes(|| {
        for pattern in &patterns {
            black_box(
                pattern
                    .captures_iter(&text)
                    .map(|found| found[0].to_owned())
                    .collect::<Vec<_>>(),
            );
        }
    });
}

/// Parses a document of `rows=` rows into a tree, and drops it: more blocks than `malloc` caches.
pub fn json() {
    let row = |id: usize| json!({ "id": id, "name": format!("user {id}"), "tags": ["a", "b"], "score": id as f64 / 7.0 });
    let document = Value::from_iter((0..setting("rows")).map(row)).to_string();
    passes(|| {
        black_box(serde_json::from_str::<Value>(&document).unwrap());
    });
}

/// Makes `passes=` passes, and reports the whole process's CPU time over them.
pub fn passes(pass: impl Fn()) {
    let cpu = meter::process_cpu_ns();
    (0..setting::<u32>("passes")).for_each(|_| pass());
    println!("work_cpu_ns={}", meter::process_cpu_ns() - cpu);
}
