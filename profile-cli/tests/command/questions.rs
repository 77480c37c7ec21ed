//! The options that ask about part of a profile, or charge it another way, and `profiled list`.

use std::fs;

use profiled_format::{Builder, Line, Profile};

use crate::fixtures::{cpu, tangled};
use crate::shell::Shell;

const PARSE: &str = "std::rt::lang_start|app::main|app::parse|alloc::vec::Vec<T,A>::push";

fn program(parse: i64) -> Profile {
    let mut profile = cpu(&[
        (PARSE, "main", parse),
        (
            "std::rt::lang_start|app::main|app::score|app::score",
            "main",
            100,
        ),
        ("app::worker|app::score|regex::Regex::find", "pool", 300),
        ("tokio::runtime::park|epoll_wait", "pool", 150),
        ("[unsampled]", "none", 50),
    ]);
    profile.label_sets.last_mut().unwrap().clear();
    profile
}

fn shell() -> Shell {
    let shell = Shell::new();
    shell.save("a", &program(400));
    shell
}

/// The rows that have a flat value, counted in samples.
fn flat(shell: &Shell, options: &str) -> Vec<String> {
    let (_, rows) = shell.top(&format!("a -s samples {options}"));
    let rows = rows.into_iter().filter(|row| row.1 != 0);
    rows.map(|(name, flat, _)| format!("{name} {flat}"))
        .collect()
}

#[test]
fn own_charges_the_innermost_function_of_the_program() {
    let expected = [
        "[no own code] 150",
        "[unsampled] 50",
        "app::parse 400",
        "app::score 400",
    ];
    assert_eq!(flat(&shell(), "--own"), expected);
    let graph = shell().ok("flame a --own");
    assert!(graph.contains("app::score") && !graph.contains("Regex"));
}

#[test]
fn own_does_not_call_a_frame_without_a_name_foreign() {
    let shell = Shell::new();
    shell.save("a", &tangled(1, 0x40_0000));
    assert!(shell.top("a --own").1.iter().any(|row| row.0 == "[app]"));
}

#[test]
fn lines_are_rows_of_their_own() {
    let expected = [
        "app::parse (src/main.rs:30) 400",
        "app::score (src/main.rs:20) 300",
        "app::score (src/main.rs:40) 100",
    ];
    let shell = shell();
    assert_eq!(flat(&shell, "--own --lines")[2..], expected);
    shell.write("folded", "main 1");
    shell.refuses("top folded --lines", &["no line numbers"]);
}

#[test]
fn an_inlined_function_without_a_path_has_its_file_once() {
    let mut builder = Builder::new(&[("samples", "count")]);
    let lines = ["step", "app::main"].map(|name| Line {
        function: builder.function(name, "", "src/main.rs"),
        line: 7,
    });
    let stack = [builder.location(None, 0, &lines)];
    builder.sample(&stack, &[1], Builder::NO_LABELS);
    let shell = Shell::new();
    shell.save("a", &builder.finish());
    assert_eq!(flat(&shell, "--lines"), ["step (src/main.rs:7) 1"]);
}

#[test]
fn a_label_splits_the_whole() {
    let shell = shell();
    let expected = ["[no thread] 50", "[thread=main] 500", "[thread=pool] 450"];
    assert_eq!(flat(&shell, "--by thread"), expected);
    assert_eq!(
        flat(&shell, "--by thread --focus score"),
        ["[thread=main] 100", "[thread=pool] 300"]
    );
    let graph = shell.ok("flame a --by thread");
    assert!(graph.contains("[thread=pool] (1.80 s, 45.00%)") && graph.contains("app::worker"));
    shell.refuses("top a --by route", &["label route", "thread=main"]);
}

#[test]
fn focus_and_ignore_pick_samples_by_full_or_short_name() {
    let shell = shell();
    assert_eq!(
        flat(&shell, "--focus vec::PUSH"),
        ["alloc::vec::Vec<T,A>::push 400"]
    );
    assert_eq!(
        flat(&shell, "--focus score|park --ignore regex"),
        ["app::score 100", "epoll_wait 150"]
    );
    assert!(
        shell
            .ok("top a --focus score")
            .contains("# only through score: 40.0% of 4.00 s\n")
    );
    shell.refuses("flame a --focus ^app", &["a: ", "`^app`"]);
}

#[test]
fn focus_and_ignore_equal_those_of_go() {
    let Some(go) = support::pprof() else { return };
    let shell = Shell::new();
    shell.save("a", &tangled(1, 0x40_0000));
    let options = [
        "-top",
        "-symbolize=none",
        "-nodefraction=0",
        "-unit=B",
        "-focus=T1|T2",
        "-ignore=T33",
    ];
    let rows = support::Pprof::rows(&go.run(&options, shell.path("a"))).into_iter();
    let mut expected: Vec<_> = rows
        .map(|(name, flat, cum)| (name, flat as i64, cum as i64))
        .collect();
    expected.sort();
    assert!(expected.len() > 50 && expected != shell.top("a").1);
    assert_eq!(shell.top("a --focus T1|T2 --ignore T33").1, expected);
}

#[test]
fn diff_takes_the_same_options() {
    let shell = shell();
    shell.save("b", &program(900));
    let status = |options| {
        shell
            .run(&format!("diff a b --fail-above 20% {options}"))
            .status
    };
    assert_eq!(
        ["--own", "--ignore parse", "--label thread=pool"].map(status),
        [1, 0, 0]
    );
    let first_row = |options| {
        shell
            .ok(&format!("diff a b -n 1 {options}"))
            .lines()
            .last()
            .unwrap()
            .to_owned()
    };
    assert!(first_row("--own").ends_with("  app::parse"));
    assert!(first_row("--by thread").ends_with("  [thread=main]"));
    shell.save("new", &cpu(&[("app::fresh", "main", 10)]));
    assert!(
        shell
            .ok("diff a new --focus fresh")
            .starts_with("cpu: 0 ns → 40.0 ms, new")
    );
}

#[test]
fn list_prints_the_source_with_the_cost_of_each_line() {
    let shell = shell();
    let without_source = shell.ok("list app::score a");
    assert!(without_source.contains("not found") && without_source.contains("1.20 s    20"));
    fs::create_dir_all(shell.path("checkout/src")).unwrap();
    let source: String = (1..=41)
        .map(|line| format!("\tline {line}\x07\n"))
        .collect();
    shell.write("checkout/src/main.rs", source);
    let listing = shell.ok("list score a --source checkout");
    let rows: Vec<String> = listing
        .lines()
        .map(|it| it.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    assert_eq!(rows[2], "app::score: 400 ms flat, 1.60 s cum, 40.0%");
    assert_eq!(rows[3], "flat cum line checkout/src/main.rs");
    assert_eq!(rows[4], r". . 17 line 17\u{7}");
    assert_eq!(rows[7], r". 1.20 s 20 line 20\u{7}");
    assert_eq!(rows[11], "…");
    assert_eq!(rows[15], r". 400 ms 30 line 30\u{7}");
    assert_eq!(
        rows[23..],
        [r"400 ms 400 ms 40 line 40\u{7}", r". . 41 line 41\u{7}"]
    );
    assert!(
        shell
            .ok("list app:: a -n 1")
            .ends_with("and 3 more; -n 0 lists all\n")
    );
    assert!(shell.ok("list epoll_wait a").contains("no lines"));
    shell.refuses("list missing a", &["`missing`"]);
}
