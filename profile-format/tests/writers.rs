//! The writers of text, against profiles small enough to sum by hand.

use profiled_format::{
    Builder, Label, Line, Mapping, MarkStats, Origin, Profile, escape, folded, frames::Frames,
    json, marks, names, text, top, units,
};

/// Stacks as `root|leaf`, each with its value.
fn profile(stacks: &[(&str, i64)]) -> Profile {
    let mut builder = Builder::new(&[("alloc_space", "bytes")]);
    for (stack, value) in stacks {
        let stack: Vec<u32> = stack
            .rsplit('|')
            .map(|name| builder.named_location(name))
            .collect();
        builder.sample(&stack, &[*value], Builder::NO_LABELS);
    }
    builder.finish()
}

fn rows(top: &top::Top) -> Vec<(&str, i64, i64)> {
    top.rows
        .iter()
        .map(|row| (&*row.name, row.flat, row.cum))
        .collect()
}

#[test]
fn recursion_counts_once_and_negative_values_by_their_size() {
    let top = top::functions(&profile(&[("a|b|b|b", 5), ("a|b|c", 3), ("a|d", -1)]), 0);
    assert_eq!(top.total, 9);
    assert_eq!(
        rows(&top),
        [("b", 5, 8), ("c", 3, 3), ("d", -1, -1), ("a", 0, 7)]
    );
}

#[test]
fn a_site_is_the_first_frame_outside_std_and_lock_crates() {
    let profile = profile(&[
        (
            "app::main|app::load|alloc::vec::Vec<T>::push|__rust_alloc",
            8,
        ),
        (
            "app::main|<alloc::vec::Vec<u8> as app::Pack>::pack|<T as core::convert::Into<U>>::into",
            4,
        ),
        ("app::main|parking_lot::raw_mutex::RawMutex::unlock_slow", 2),
        ("std::rt::init|alloc::alloc::alloc", 1),
    ]);
    let top = top::sites(&profile, 0);
    let pack = "<alloc::vec::Vec<u8> as app::Pack>::pack";
    assert_eq!(
        rows(&top)[..4],
        [
            ("app::load", 8, 8),
            (pack, 4, 4),
            ("app::main", 2, 14),
            ("alloc::alloc::alloc", 1, 1)
        ]
    );
}

#[test]
fn origins_follow_files_then_names() {
    let cases = [
        ("app::main", "", "/bin/app", Origin::Own),
        (
            "<app::Row as core::clone::Clone>::clone",
            "",
            "/bin/app",
            Origin::Own,
        ),
        (
            "store::open",
            "/work/store/src/lib.rs",
            "/bin/app",
            Origin::Own,
        ),
        ("regex::Regex::new", "", "/bin/app", Origin::Dependency),
        (
            "find",
            "/home/a/.cargo/registry/src/x/memchr-2.0.0/src/lib.rs",
            "/bin/app",
            Origin::Dependency,
        ),
        (
            "push<u8>",
            "/rustc/0123/library/alloc/src/vec/mod.rs",
            "/bin/app",
            Origin::Std,
        ),
        ("core::fmt::write", "", "/bin/app", Origin::Std),
        ("malloc", "", "/usr/lib/libc.so.6", Origin::System),
        ("[unsampled]", "", "/bin/app", Origin::System),
    ];
    let mut builder = Builder::new(&[]);
    for (name, file, binary, _) in cases {
        let mapping = builder.mapping(Mapping {
            file: binary.into(),
            ..Mapping::default()
        });
        let function = builder.function(name, "", file);
        builder.location(Some(mapping), 0, &[Line { function, line: 0 }]);
    }
    let profile = builder.finish();
    assert_eq!(
        Vec::from_iter(
            Frames::of(&profile)
                .roles(&profile)
                .iter()
                .map(|it| it.origin)
        ),
        cases.map(|case| case.3)
    );
}

#[test]
fn names_are_shortened_in_both_manglings() {
    for (name, short) in [
        ("<alloc::vec::Vec<u8>>::push", "Vec::push"),
        (
            "alloc::raw_vec::finish_grow::<alloc::alloc::Global>",
            "raw_vec::finish_grow",
        ),
        ("<&T as core::fmt::Display>::fmt", "Display::fmt"),
        ("<&mut app::Row<'_> as core::fmt::Debug>::fmt", "Row::fmt"),
        ("core::slice::<impl [T]>::sort", "slice::sort"),
        (
            "core::iter::range::<impl core::iter::Iterator for core::ops::Range<A>>::next",
            "Range::next",
        ),
        (
            "core::ptr::drop_in_place<alloc::vec::Vec<app::Row>>",
            "drop_in_place<Vec>",
        ),
        (
            "core::ptr::drop_in_place::<[app::Row; 4]>",
            "drop_in_place<slice>",
        ),
        (
            "app::serve::{closure#0}::{closure#1}",
            "app::serve::{closure}",
        ),
        ("app::serve::{async_fn#0}", "app::serve::{async}"),
        ("app::call::<fn(u8) -> app::Row>", "app::call"),
        ("store::Table<int>::find(int, char const*)", "Table::find"),
        ("github.com/org/store.(*DB).Get", "store.(*DB).Get"),
        ("std::operator<", "std::operator<"),
        ("(garbage collector)", "(garbage collector)"),
        ("</script><b>", "</script><b>"),
        ("::", "::"),
        ("", ""),
    ] {
        assert_eq!(names::short(name), short, "{name}");
    }
}

#[test]
fn any_name_can_be_shortened_and_placed() {
    let pieces = [
        "<", ">", "::", "(", ")", "{", "}", "[", "]", " as ", "<impl ", " for ", "->", "é", "a",
        "&", "/", ".",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let name: String = (0..random.usize(1..9))
            .filter_map(|_| random.choice(pieces))
            .collect();
        assert!(!names::short(&name).is_empty(), "{name}");
        assert_eq!(top::sites(&profile(&[(&name, 1)]), 0).rows[0].name, name);
    }
}

#[test]
fn units_keep_three_digits_across_their_steps() {
    for (value, unit, text) in [
        (999, "nanoseconds", "999 ns"),
        (999_600, "nanoseconds", "1.00 ms"),
        (12_500, "microseconds", "12.5 ms"),
        (3_600, "seconds", "3600 s"),
        (-3_670_016, "bytes", "-3.50 MiB"),
        (123, "count", "123"),
        (i64::MIN, "count", "-9,223,372,036,854,775,808"),
    ] {
        assert_eq!(units::format(value, unit), text);
    }
}

#[test]
fn folded_lines_are_summed_sorted_and_unambiguous() {
    let profile = profile(&[
        ("b|f<[u8; 4]>", 1),
        ("a|x\ny", 2),
        ("b|f<[u8; 4]>", 3),
        ("c", 0),
    ]);
    assert_eq!(folded::write(&profile, 0), "a;x\\ny 2\nb;f<[u8: 4]> 4\n");
}

#[test]
fn text_escapes_what_would_steer_a_terminal() {
    let text = text::write(&profile(&[("\x1b[2J\u{9b}\u{202e}é", 2048)]));
    assert!(text.starts_with("alloc_space: 2.00 KiB\n"), "{text}");
    assert!(
        text.ends_with("100.0%  \\u{1b}[2J\\u{9b}\\u{202e}é\n"),
        "{text}"
    );
}

#[test]
fn a_threads_profile_lists_each_stack_under_its_labels() {
    let mut builder = Builder::new(&[("threads", "count")]);
    let function = builder.function("app::pay", "", "src/main.rs");
    let stack = [
        builder.location(None, 0x40, &[]),
        builder.location(None, 0x80, &[Line { function, line: 7 }]),
    ];
    let labels = builder.labels(vec![
        Label::text("thread", "teller"),
        Label::number("age", 1500, "milliseconds"),
    ]);
    builder.sample(&stack, &[1], labels);
    let expected = "threads: 1\n\n1 × thread=teller age=1.50 s\n    <unknown> 0x40\n    app::pay\n        at src/main.rs:7\n\n";
    assert_eq!(text::write(&builder.finish()), expected);
}

#[test]
fn the_time_table_flags_estimates_and_its_json_parses() {
    let name = "app::\"score\"\n";
    let mark = MarkStats {
        name: name.into(),
        calls: 1_000,
        total_ns: 2_000_000,
        busy_ns: 2_000_000,
        estimated: true,
        ..MarkStats::default()
    };
    let marks = [mark.clone(), mark];
    assert!(marks::text(&marks).starts_with(
        "calls     total   mean    p50    p95    p99    max  mark\n1,000  ~2.00 ms  ~0 ns"
    ));
    let json: serde_json::Value = serde_json::from_str(&marks::json(&marks)).unwrap();
    assert_eq!(json["marks"][1]["name"], name);
    assert_eq!(json["marks"][1]["total_ns"], 2_000_000);
    assert_eq!(json["marks"][1].as_object().unwrap().len(), 13);
}

#[test]
fn json_keeps_the_order_of_fields_and_three_decimals() {
    let line = json::Object(vec![
        ("time", 1_700_000_000.12.into()),
        ("rss", None::<u64>.into()),
        ("frees", u64::MAX.into()),
    ]);
    let expected = r#"{"time":1700000000.120,"rss":null,"frees":18446744073709551615}"#;
    assert_eq!(json::compact(&line), expected);
}

#[test]
fn every_character_survives_json() {
    let text: String = ('\0'..='\u{2100}').chain(['\u{ffff}', '🦀']).collect();
    let json = json::compact(&text);
    assert_eq!(escape::terminal(&json), json);
    assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
}

#[test]
fn dropping_sample_types_drops_the_samples_that_had_only_those() {
    let mut builder = Builder::new(&[("alloc_space", "bytes"), ("peak_space", "bytes")]);
    builder.sample(&[], &[5, 1], Builder::NO_LABELS);
    builder.sample(&[], &[0, 2], Builder::NO_LABELS);
    let mut profile = builder.finish();
    profile.default_sample_type = Some("peak_space".into());
    let kept = profile.with_sample_types(&["alloc_space"]);
    assert_eq!(
        kept.samples
            .iter()
            .map(|sample| sample.values)
            .collect::<Vec<_>>(),
        [[5]]
    );
    assert_eq!(kept.default_sample_type, None);
}
