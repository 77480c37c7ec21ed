//! Traces that are long, capped or cut short.

use std::fs;

use support::{SIGKILL, SIGTERM};

use crate::{BOTH, LOST, Trace, calls, traced};

#[test]
fn at_full_speed_every_call_is_written_or_counted_as_lost() {
    let run = traced("floods", "trace:t", 1_000_000).run();
    let Some(trace) = Trace::open(run.path("t")) else {
        return;
    };
    let nested = format!("{} and depth = 1 and dur >= 0", calls("leaf"));
    let [leaves, lost] = trace.numbers([&nested, LOST]);
    println!("{leaves} written, {lost} lost");
    assert_eq!(leaves + lost, 1e6);
    assert!((fs::metadata(run.path("t")).unwrap().len() as f64) < 32.0 * leaves);
}

#[test]
fn fifty_million_calls_take_bounded_memory_and_disk() {
    let idle = traced("floods", "off", 0).run();
    let run = traced("floods", "trace:t,max_size=8MiB", 50_000_000).run();
    let added_kib = run.truth::<u64>("peak_kib") - idle.truth::<u64>("peak_kib");
    println!("{added_kib} KiB added");
    assert!(added_kib < 64_000_000 / 1024);
    assert_eq!(run.files(), ["t"]);
    assert!(fs::metadata(run.path("t")).unwrap().len() <= 8 << 20);
}

#[test]
fn the_cap_keeps_the_newest_events_inside_their_open_calls() {
    for (name, cap) in [("t", 4096), ("t", 200_000), ("t.json", 200_000)] {
        let run = traced("paces", &format!("trace:{name},max_size={cap}"), 50_000).run();
        assert_eq!(run.files(), [name]);
        assert!(run.stderr.contains("max_size"), "the summary says so");
        let size = fs::metadata(run.path(name)).unwrap().len();
        assert!((cap * 2 / 5..=cap).contains(&size), "{size} of {cap}");
        let Some(trace) = Trace::open(run.path(name)) else {
            return;
        };
        let numbers = trace.numbers([
            &calls("first"),
            &format!("{} and depth = 1", calls("last")),
            &format!("{} and depth = 0 and dur > 0", calls("paces")),
            &format!("{} and (depth != 1 or dur < 0)", calls("leaf")),
        ]);
        assert_eq!(numbers, [0.0, 1.0, 1.0, 0.0], "{name} within {cap}");
    }
}

#[test]
fn a_trace_of_two_segments_under_the_cap_is_whole() {
    let run = traced("paces", "trace:t,max_size=400000", 10_000).run();
    assert!(fs::metadata(run.path("t")).unwrap().len() > 200_000);
    let Some(trace) = Trace::open(run.path("t")) else {
        return;
    };
    let numbers = trace.numbers([&calls("paces"), &calls("first"), &calls("leaf")]);
    assert_eq!(numbers, [1.0, 1.0, 10_000.0]);
}

#[test]
fn an_exit_inside_a_call_keeps_every_call_before_it() {
    let program = traced("exits", "trace:t.trace,trace:t.json", 1000);
    let run = program.spawn().wait();
    assert_eq!(run.status.code(), Some(3));
    for name in BOTH {
        let Some(trace) = Trace::open(run.path(name)) else {
            return;
        };
        let unfinished = format!("{} and dur = -1", calls("exits"));
        let numbers = trace.numbers([&calls("leaf"), &calls("last"), &unfinished]);
        assert_eq!(numbers, [1000.0, 1.0, 1.0], "{name}");
    }
}

#[test]
fn a_killed_program_leaves_a_trace_that_loads() {
    let Some(viewer) = support::trace_query() else {
        return;
    };
    for (signal, cap) in [(SIGKILL, "1GiB"), (SIGKILL, "64KiB"), (SIGTERM, "64KiB")] {
        let spec = format!("trace:t.trace,trace:t.json,max_size={cap}");
        let mut running = traced("hangs", &spec, 1000).spawn();
        // Each file has a writer of its own, so one can be ahead of the other.
        for name in BOTH {
            running.until("the trace to grow", |running| {
                let size = fs::metadata(running.path(name)).ok()?.len();
                (size > 40_000).then_some(())
            });
        }
        running.signal(signal);
        let run = running.wait();
        assert_eq!(run.signal(), Some(signal));
        for name in BOTH {
            let nested = format!("{} and depth = 2", calls("leaf"));
            assert!(viewer.number(run.path(name), &nested) > 100.0, "{name}");
        }
    }
}

/// A kill may cut a write short at any page.
#[test]
fn a_file_cut_anywhere_loads_up_to_the_cut() {
    let run = traced("paces", "trace:t.trace,trace:t.json", 5000).run();
    let Some(viewer) = support::trace_query() else {
        return;
    };
    for name in BOTH {
        let bytes = fs::read(run.path(name)).unwrap();
        let mut leaves = 0.0;
        for length in [40_960, 81_920 + 7] {
            fs::write(run.path(name), &bytes[..length]).unwrap();
            let more = viewer.number(run.path(name), &calls("leaf"));
            assert!(more > leaves, "{name} cut at {length}");
            leaves = more;
        }
    }
}
