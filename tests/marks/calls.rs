//! Counts, names, allocations and memory.

use support::Build;

use crate::scenario;
use crate::table::{EXACT, SAMPLED, TIMINGS, row, rows};

#[test]
fn counts_are_exact_across_threads_that_have_exited() {
    for spec in TIMINGS {
        let run = scenario(spec, &["exited_threads"]).run();
        assert_eq!(
            row(&run, "counted")["calls"],
            run.truth::<u64>("calls"),
            "{spec}"
        );
    }
}

#[test]
fn marks_are_named_by_their_paths() {
    for build in [Build::Release, Build::Debug] {
        let run = scenario(SAMPLED, &["names"]).build(build).run();
        let rows = rows(&run);
        let mut found: Vec<_> = rows
            .iter()
            .map(|it| (it["name"].as_str().unwrap(), it["calls"].as_u64().unwrap()))
            .collect();
        found.sort();
        let expected = [
            ("<marks::calls::Parser<u8> as core::fmt::Display>::fmt", 1),
            ("block", 3),
            ("marks::calls::Parser::parse", 2),
            ("marks::calls::names", 1),
            ("marks::calls::outer::inner::main", 1),
            ("re\"named\n", 1),
        ];
        assert_eq!(found, expected);
        assert!(run.stderr.contains("Parser::parse"));
    }
}

#[test]
fn allocations_include_those_of_callees() {
    for (spec, calls, tolerance) in [(EXACT, 1000.0, 0.0), (SAMPLED, 2_000_000.0, 0.05)] {
        let run = scenario(spec, &["allocations", &calls.to_string()]).run();
        for (name, allocs, bytes) in [
            ("twice", 2.0, 124.0),
            ("once", 1.0, 24.0),
            ("counted", 0.0, 0.0),
        ] {
            let row = row(&run, name);
            for (field, each) in [("allocs", allocs), ("alloc_bytes", bytes)] {
                support::assert_near(field, row[field].as_f64().unwrap(), calls * each, tolerance);
            }
        }
    }
}

#[test]
fn a_panic_ends_the_call() {
    let run = scenario(SAMPLED, &["panics"]).run();
    let row = row(&run, "fails");
    assert_eq!(row["calls"], 100);
    assert!(row["total_ns"].as_f64() <= Some(run.truth("most_total_ns")));
}

#[test]
fn a_mark_takes_no_memory_on_a_thread_that_never_runs_it() {
    let bytes = |who| {
        scenario(SAMPLED, &["idle_marks", who])
            .run()
            .truth::<f64>("bytes_a_thread")
    };
    let [nobody, main, everybody] = ["nobody", "main", "everybody"].map(bytes);
    println!(
        "bytes a thread when 100 marks are run by nobody: {nobody}, main: {main}, all: {everybody}"
    );
    // Once a mark has run somewhere, another thread's table may have an empty place for it.
    assert!(main - nobody < 100.0 * 40.0);
    assert!(
        everybody - nobody > 20_000.0,
        "the measure can't see a mark's memory"
    );
}

#[test]
fn a_mark_adds_a_few_words_to_a_frame() {
    for (build, words, depth) in [(Build::Release, 2, "200000"), (Build::Debug, 6, "50000")] {
        for spec in ["", SAMPLED] {
            let run = scenario(spec, &["frames", depth]).build(build).run();
            let added: u64 = run.truth("added_bytes");
            println!("{build:?}: {added} bytes");
            assert!(added <= 8 * words, "{build:?}: {added} bytes");
        }
    }
}
