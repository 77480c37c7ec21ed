//! Perfetto's trace processor judges what a timeline encodes, in both syntaxes.

#![cfg(unix)]

use profiled_format::timeline::{Counts, Edge, Syntax, Task, Timeline};
use tempfile::NamedTempFile;

const BOTH: [Syntax; 2] = [Syntax::Perfetto, Syntax::Chrome];

/// Eleven days after boot.
const T: u64 = 1_000_000_000_000_000;

/// A backslash at the end comes right before the closing quote in JSON.
const ODD: &str = "\"</b>\\\u{1b}é}\\\"C:\\";

fn name_of(mark: u32) -> &'static str {
    match mark {
        1 => "outer",
        2 => "inner",
        3 => ODD,
        _ => "far",
    }
}

/// A timeline and its first opening.
fn start(syntax: Syntax) -> (Timeline, Vec<u8>) {
    let mut timeline = Timeline::new(syntax, 70, "app", name_of);
    let opening = timeline.segment(0);
    timeline.thread(70, "main");
    (timeline, opening)
}

fn edges(pairs: &[(u64, u32)]) -> Vec<Edge> {
    let edge = |&(ns, mark)| Edge { ns: T + ns, mark };
    pairs.iter().map(edge).collect()
}

/// Asserts that the trace loads cleanly, and that `sql` gives these rows.
#[track_caller]
fn assert_rows(syntax: Syntax, parts: &[&[u8]], sql: &str, expected: &[&str]) {
    let bytes = [&parts.concat(), syntax.ending()].concat();
    if syntax == Syntax::Chrome {
        serde_json::from_slice::<serde_json::Value>(&bytes).unwrap();
    }
    let Some(viewer) = support::trace_query() else {
        return;
    };
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    viewer.assert_clean(&file);
    let rows = viewer.rows(&file, &sql.replace("$T", &T.to_string()));
    let rows: Vec<_> = rows.iter().map(|row| row.join(" ")).collect();
    assert_eq!(rows, expected, "{syntax:?}");
}

const SLICES: &str = "select t.name, s.name, ts - $T, dur, depth from slice s \
    join thread_track k on k.id = track_id join thread t using (utid) order by 1, ts, s.id";

#[test]
fn calls_keep_their_threads_names_and_times() {
    for syntax in BOTH {
        let (mut timeline, opening) = start(syntax);
        timeline.thread(71, "unnamed");
        timeline.calls(70, &edges(&[(0, 0), (5, 1), (6, 2)]));
        timeline.calls(71, &edges(&[(1, 20_000), (1 << 40, 0)]));
        timeline.thread(71, "worker");
        timeline.calls(70, &edges(&[(200, 0), (300, 0), (301, 3)]));
        let odd = format!("main {ODD} 301 -1 0");
        let expected = [
            "main outer 5 295 0",
            "main inner 6 194 1",
            &odd,
            "worker far 1 1099511627775 0",
        ];
        assert_rows(syntax, &[&opening, timeline.bytes()], SLICES, &expected);
    }
}

#[test]
fn calls_nest_even_at_equal_times() {
    for syntax in BOTH {
        let (mut timeline, opening) = start(syntax);
        // Only a long trace that is out of order makes a viewer sort in earnest.
        for tid in [70, 71] {
            for ns in (0..500).map(|number| number / 2 * 100) {
                timeline.calls(tid, &edges(&[1, 2, 0, 2, 0, 0].map(|mark| (ns, mark))));
            }
        }
        let sql = "select name, depth, count(*), min(dur) >= 0 from slice group by 1, 2";
        let expected = ["inner 1 2000 1", "outer 0 1000 1"];
        assert_rows(syntax, &[&opening, timeline.bytes()], sql, &expected);
    }
}

#[test]
fn a_segment_loads_alone_and_after_the_one_before() {
    for syntax in BOTH {
        let (mut timeline, first_opening) = start(syntax);
        timeline.calls(70, &edges(&[(0, 1), (10, 2), (20, 0), (30, 2)]));
        let first = std::mem::take(timeline.bytes());
        let second_opening = timeline.segment(T + 35);
        timeline.calls(70, &edges(&[(40, 0), (50, 2), (60, 0), (70, 0)]));
        let second = timeline.bytes();

        let reopened = match syntax {
            Syntax::Perfetto => "main inner 35 5 1",
            Syntax::Chrome => "main inner 36 4 1",
        };
        let alone = ["main outer 35 35 0", reopened, "main inner 50 10 1"];
        assert_rows(syntax, &[&second_opening, second], SLICES, &alone);
        let whole = [
            "main outer 0 70 0",
            "main inner 10 10 1",
            "main inner 30 10 1",
            "main inner 50 10 1",
        ];
        assert_rows(syntax, &[&first_opening, &first, second], SLICES, &whole);
    }
}

#[test]
fn skipped_calls_are_counted_and_leave_the_rest_nested() {
    for syntax in BOTH {
        let (mut timeline, opening) = start(syntax);
        timeline.calls(70, &edges(&[(0, 1), (10, 2)]));
        timeline.skip(true);
        timeline.calls(70, &edges(&[(20, 0), (30, 3), (31, 3), (32, 0)]));
        timeline.tasks(&[Task {
            mark: 1,
            start: T,
            end: T + 1,
        }]);
        timeline.skip(false);
        timeline.calls(70, &edges(&[(40, 2), (50, 0), (60, 0), (70, 0)]));
        timeline.settle(T + 70);
        let (slices, samples, lost) = (3, 0, 3);
        let counts = Counts {
            slices,
            samples,
            lost,
        };
        assert_eq!(timeline.take_counts(), counts);
        let sql = "select name, ts - $T, dur from slice union all \
            select 'lost', ts - $T, cast(value as int) from counter order by 2";
        let expected = ["outer 0 70", "inner 10 10", "inner 40 10", "lost 70 3"];
        assert_rows(syntax, &[&opening, timeline.bytes()], sql, &expected);
    }
}

#[test]
fn overlapping_futures_in_any_order_keep_their_times() {
    for syntax in BOTH {
        let (mut timeline, opening) = start(syntax);
        for number in (0..3000).map(|number| number * 1237 % 3000) {
            timeline.tasks(&[Task {
                mark: 1,
                start: T + number * 10,
                end: T + number * 11 + 500,
            }]);
        }
        let sql = "select name, count(*), max(depth), sum(ts + dur - $T = (ts - $T) / 10 * 11 + 500) \
            from slice group by 1";
        let expected = ["outer 3000 0 3000"];
        assert_rows(syntax, &[&opening, timeline.bytes()], sql, &expected);
    }
}

#[test]
fn waits_samples_and_memory_have_tracks_of_their_own() {
    for syntax in BOTH {
        let (mut timeline, opening) = start(syntax);
        let locking = timeline.stack(&["syscall", "std::sync::Mutex::lock", "app::main"]);
        let working = timeline.stack(&["app::work", "app::main"]);
        timeline.calls(70, &edges(&[(0, 1), (150, 0)]));
        timeline.wait(70, T + 300, T + 350, locking);
        timeline.wait(70, T + 100, T + 200, locking);
        for (ns, stack) in [(9000, working), (5000, locking), (7000, working)] {
            timeline.sample(70, T + ns, stack);
        }
        timeline.memory(T, 1000, 5000);
        let parts = [&opening[..], timeline.bytes()];

        let sql = "select name, ts - $T, dur, depth, \
            replace(group_concat(display_value, '<'), char(10), '<') from slice \
            join args using (arg_set_id) where key like '%.stack%' group by ts order by ts";
        let wait = |times| {
            format!("std::sync::Mutex::lock {times} 0 syscall<std::sync::Mutex::lock<app::main")
        };
        assert_rows(syntax, &parts, sql, &[&wait("100 100"), &wait("300 50")]);

        let table = match syntax {
            Syntax::Perfetto => "perf_sample",
            Syntax::Chrome => "cpu_profile_stack_sample",
        };
        let sql = format!(
            "select ts - $T, t.name, f.name, g.name from {table} join thread t using (utid) \
            join stack_profile_callsite c on c.id = callsite_id \
            join stack_profile_callsite p on p.id = c.parent_id \
            join stack_profile_frame f on f.id = c.frame_id \
            join stack_profile_frame g on g.id = p.frame_id order by ts"
        );
        let expected = [
            "5000 main syscall std::sync::Mutex::lock",
            "7000 main app::work app::main",
            "9000 main app::work app::main",
        ];
        assert_rows(syntax, &parts, &sql, &expected);

        let sql = "select p.name, replace(k.name, ' bytes', ''), cast(value as int) from counter \
            join process_counter_track k on k.id = track_id join process p using (upid) order by 2";
        let expected = ["app live heap 1000", "app resident memory 5000"];
        assert_rows(syntax, &parts, sql, &expected);
    }
}

#[test]
fn a_slice_takes_less_than_32_bytes() {
    const SLICES: u64 = 100_000;
    let (mut timeline, _) = start(Syntax::Perfetto);
    for start in (0..SLICES).map(|number| number * 2000) {
        timeline.calls(70, &edges(&[(start, 1000), (start + 1000, 0)]));
    }
    assert!((timeline.bytes().len() as u64) < 30 * SLICES);
    timeline.bytes().clear();
    for start in (0..SLICES).map(|number| number * 2000) {
        timeline.tasks(&[Task {
            mark: 1,
            start: T + start,
            end: T + start + 99_000,
        }]);
    }
    assert!((timeline.bytes().len() as u64) < 32 * SLICES);
}
