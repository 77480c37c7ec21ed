//! Spans of `tracing`, through the layer.

use support::{Build, Program, Run};

use crate::table::{SAMPLED, assert_within_bounds, row};

fn program(spec: &str, arguments: &[&str]) -> Program {
    let program = Program::new("spans").build(Build::Debug).features("spans");
    program.env("PROFILED", spec).args(arguments)
}

fn run(spec: &str, arguments: &[&str]) -> Run {
    program(spec, arguments).run()
}

#[test]
fn a_function_with_both_attributes_counts_once() {
    let run = run("time:time.json,trace:run.trace", &["both_attributes"]);
    for name in [
        "span_outside",
        "span_inside",
        "future_with_span_outside",
        "future_with_span_inside",
    ] {
        let row = row(&run, &format!("::{name}"));
        assert_eq!([&row["calls"], &row["unfinished"]], [6, 0], "{name}");
    }
    if let Some(viewer) = support::trace_query() {
        let sql = "select count(*) from slice where name like 'spans::span_%'";
        assert_eq!(viewer.number(run.path("run.trace"), sql), 12.0);
    }
}

#[test]
fn the_summary_does_not_ask_for_a_mark_when_a_filter_hid_the_spans() {
    let said = run("time", &["hidden"]).stderr.clone();
    assert!(
        said.contains("filters") && !said.contains("mark one"),
        "{said}"
    );
    let said = crate::scenario("time", &["many_values"])
        .run()
        .stderr
        .clone();
    assert!(said.contains("mark one"), "{said}");
}

#[test]
fn each_of_many_live_spans_is_one_call() {
    let row = row(&run(SAMPLED, &["many", "5000"]), "many");
    assert_eq!(
        [&row["calls"], &row["unfinished"], &row["allocs"]],
        [5000, 0, 10_000]
    );
}

#[test]
fn a_span_that_two_threads_are_in_lasts_until_the_last_leaves() {
    let run = run(SAMPLED, &["shared"]);
    let row = row(&run, "shared");
    assert_eq!(row["calls"], 1);
    assert_eq!(row["busy_ns"], row["total_ns"]);
    assert_within_bounds(&run, &row, "total_ns");
}

#[test]
fn a_span_that_the_program_ends_in_is_unfinished() {
    let row = row(&program(SAMPLED, &["open"]).spawn().wait(), "open");
    assert_eq!(
        [&row["calls"], &row["unfinished"], &row["alloc_bytes"]],
        [1, 1, 1000]
    );
    assert!(row["total_ns"].as_f64() > Some(99e6), "{row}");
}
