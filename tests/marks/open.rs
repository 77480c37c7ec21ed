//! Calls that are still open when a period or the program ends.

use std::time::Instant;

use serde_json::{Value, json};
use support::{Build, Run};

use crate::scenario;
use crate::table::{SAMPLED, TIMINGS, assert_within_bounds, row};

const ENDINGS: [&str; 2] = ["exit", "interrupt"];
const WORK_NS: f64 = 600e6;

/// Runs a scenario, and also returns the nanoseconds that it took at most.
fn end_by(ending: &str, name: &str, build: Build) -> (Run, f64) {
    let program = scenario(SAMPLED, &[name, ending]).build(build);
    program.binary();
    let start = Instant::now();
    let run = program.spawn().wait();
    assert_eq!(run.signal(), (ending == "interrupt").then_some(2));
    (run, start.elapsed().as_nanos() as f64)
}

#[track_caller]
fn assert_unfinished(row: &Value, calls: u32, allocs: u32, bytes: u32, most_ns: f64) {
    let counts = ["calls", "unfinished", "allocs", "alloc_bytes"].map(|it| &row[it]);
    assert_eq!(json!(counts), json!([calls, calls, allocs, bytes]), "{row}");
    for (field, calls) in [("total_ns", calls), ("mean_ns", 1), ("max_ns", 1)] {
        let each = row[field].as_f64().unwrap() / f64::from(calls);
        assert!((0.99 * WORK_NS..most_ns).contains(&each), "{field}: {row}");
    }
}

#[test]
fn a_call_that_the_program_ends_in_has_its_time_and_allocations() {
    for build in [Build::Release, Build::Debug] {
        for ending in ENDINGS {
            for name in ["open_call", "open_elsewhere"] {
                let (run, most_ns) = end_by(ending, name, build);
                assert_unfinished(&row(&run, "never_returns"), 1, 20, 20_000, most_ns);
                assert!(run.stderr.contains("unfinished"), "{}", run.stderr);
            }
        }
    }
}

#[test]
fn so_has_a_future_whether_it_waits_or_is_being_polled() {
    for ending in ENDINGS {
        let (run, most_ns) = end_by(ending, "open_futures", Build::Release);
        let polled = row(&run, "being_polled");
        assert_unfinished(&polled, 1, 20, 20_000, most_ns);
        assert!(polled["busy_ns"].as_f64() > Some(0.99 * WORK_NS));
        for name in ["suspended", "suspended_block"] {
            let row = row(&run, name);
            assert_unfinished(&row, 100, 100, 10_000, most_ns);
            let [busy, total] = ["busy_ns", "total_ns"].map(|it| row[it].as_f64().unwrap());
            assert!(total - busy > 99.0 * WORK_NS, "{row}");
        }
    }
}

#[test]
fn a_call_counts_once_over_flushes_and_periods() {
    for (spec, least_files) in [("time:time.json", 1), ("time:{seq}.json,every=100ms", 3)] {
        let run = scenario("", &["outlasting", spec]).run();
        assert!(run.files().len() >= least_files, "{:?}", run.files());
        let table = |file: &String| serde_json::from_str::<Value>(&run.read(file)).unwrap();
        let tables: Vec<_> = run.files().iter().map(table).collect();
        for (name, allocs) in [
            ("never_returns", 20),
            ("outlasts", 2),
            ("outlasting_block", 2),
        ] {
            let rows = tables.iter().flat_map(|it| it["marks"].as_array().unwrap());
            let rows: Vec<_> = rows
                .filter(|it| it["name"].as_str().unwrap().ends_with(name))
                .collect();
            let sum = |field: &str| {
                rows.iter()
                    .map(|it| it[field].as_u64().unwrap())
                    .sum::<u64>()
            };
            assert!(rows.len() >= least_files, "{rows:?}");
            let unfinished = rows.len() as u64 - 1;
            assert_eq!([sum("calls"), sum("allocs")], [1, allocs], "{rows:?}");
            // The call may end between the two looks of one period, at its sums and at what is open.
            assert!(
                (unfinished.saturating_sub(1)..=unfinished).contains(&sum("unfinished")),
                "{rows:?}"
            );
            assert_within_bounds(&run, &json!({"total_ns": sum("total_ns")}), "total_ns");
        }
    }
}

/// The program has made one allocation of so many bytes.
#[track_caller]
fn assert_mark_of_allocation(run: &Run, bytes: &str, mark: Option<&str>) {
    let allocation = run.profile("mem.pprof").labeled("bytes", bytes);
    let marked = allocation.sum(|it| it.label("mark") == mark);
    assert_eq!(marked.to_string(), bytes, "{allocation}");
}

#[test]
fn blocks_of_joined_futures_each_count_and_leave_no_mark_behind() {
    let run = scenario("time:time.json,mem:mem.pprof,rate=1", &["joined_blocks"]).run();
    assert_eq!(row(&run, "part")["calls"], 2);
    assert_within_bounds(&run, &row(&run, "part"), "total_ns");
    assert_mark_of_allocation(&run, "1111", None);
}

#[test]
fn marks_that_end_out_of_order_neither_stick_nor_swap_their_slices() {
    let spec = "time:time.json,mem:mem.pprof,rate=1,trace:run.trace";
    let run = scenario(spec, &["out_of_order"]).run();
    assert_mark_of_allocation(&run, "1111", None);
    assert_mark_of_allocation(&run, "2222", Some("marks::coroutines::consumer"));
    assert_within_bounds(&run, &row(&run, "producer"), "total_ns");

    let Some(viewer) = support::trace_query() else {
        return;
    };
    viewer.assert_clean(run.path("run.trace"));
    for name in ["producer", "pull", "consumer"] {
        let sql = format!("select sum(dur) from slice where name = 'marks::coroutines::{name}'");
        let (traced, timed) = (
            viewer.number(run.path("run.trace"), &sql),
            &row(&run, name)["total_ns"],
        );
        assert!(
            (traced - timed.as_f64().unwrap()).abs() < 1e6,
            "{name}: {traced} for {timed}"
        );
    }
}

#[test]
fn a_call_that_ends_on_another_thread_is_not_left_open() {
    for spec in TIMINGS {
        let run = scenario(spec, &["moving_call"]).run();
        let row = row(&run, "producer");
        assert_eq!([&row["calls"], &row["unfinished"]], [2, 0]);
        assert_within_bounds(&run, &row, "total_ns");
    }
}
