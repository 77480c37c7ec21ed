//! What a trace holds: slices, futures, samples, waits and counters.

use support::{Build, assert_near};

use crate::{BOTH, LOST, Trace, calls, traced};

#[test]
fn calls_nest_on_their_named_threads_in_both_syntaxes() {
    for build in [Build::Release, Build::Debug] {
        let program = traced("nests", "trace:t.trace,trace:t.json", 0);
        let run = program.build(build).run();
        serde_json::from_str::<serde_json::Value>(&run.read("t.json")).unwrap();
        for name in BOTH {
            let Some(trace) = Trace::open(run.path(name)) else {
                return;
            };
            let rows = trace.rows(
                "select t.name, s.name, p.name, count(*) from slice s \
                 join slice p on p.id = s.parent_id join thread_track k on k.id = s.track_id \
                 join thread t using (utid) where s.name != 'traced::recurse' and s.dur >= 0 \
                 group by 1, 2, 3 order by 1, 2, 3",
            );
            let expected = ["\"two\" <é>", "one"].map(|thread| {
                let pairs = [
                    "rest traced::branch",
                    "traced::leaf rest",
                    "traced::leaf traced::branch",
                ];
                pairs.map(|pair| format!("{thread} {pair} 100"))
            });
            assert_eq!(rows, expected.concat(), "{name}");
            let [depths, nap_ns, pid] = trace.numbers([
                "select count(distinct depth) from slice where name = 'traced::recurse'",
                "select dur from slice where name = 'traced::nap'",
                "select pid from process where name = 'traced'",
            ]);
            assert_eq!((depths, pid), (50.0, run.pid.into()));
            assert!((49.5e6..=run.truth::<f64>("nap_ns") * 1.01).contains(&nap_ns));
        }
    }
}

#[test]
fn a_program_without_marks_shows_samples_waits_and_memory() {
    let run = traced("works", "trace:t.trace,trace:t.json,cpu:cpu", 0).run();
    let taken = run.profile("cpu").comment("samples taken").unwrap().parse();
    let taken: f64 = taken.unwrap();
    for (name, samples) in BOTH.iter().zip(["perf_sample", "cpu_profile_stack_sample"]) {
        let Some(trace) = Trace::open(run.path(name)) else {
            return;
        };
        let peak = |counter| {
            format!(
                "select max(value) from counter join counter_track k on k.id = track_id \
                 where k.name like '{counter}%'"
            )
        };
        let [all, computing, wait_ns, live, resident] = trace.numbers([
            &format!("select count(*) from {samples}"),
            &format!(
                "select count(*) from {samples} join thread using (utid) \
                 join stack_profile_callsite c on c.id = callsite_id \
                 join stack_profile_frame f on f.id = frame_id \
                 where f.name = 'traced::compute' and tid = {}",
                run.pid
            ),
            "select sum(dur) from slice s join thread_track k on k.id = track_id \
             join thread t using (utid) where 'waiter waits' in (k.name, t.name) \
             and s.name like '%Mutex%' and s.arg_set_id in \
             (select arg_set_id from args where display_value like '%traced::queue_up%')",
            &peak("live heap"),
            &peak("resident memory"),
        ]);
        assert!(
            all == taken && computing > all / 2.0,
            "{computing} of {all} of {taken}"
        );
        assert_near("the wait", wait_ns, run.truth("wait_ns"), 0.1);
        assert_near("the live heap", live, f64::from(64 << 20), 0.1);
        assert!(resident > f64::from(64 << 20));
    }
}

#[test]
fn every_slice_of_a_thousand_concurrent_tasks_is_there_and_nested() {
    let run = traced("tasks", "trace:t.trace,trace:t.json", 1000).run();
    for name in BOTH {
        let Some(trace) = Trace::open(run.path(name)) else {
            return;
        };
        let rows = trace.rows(
            "select s.name, ifnull(p.name, '-'), count(*), min(s.dur) >= 0 from slice s \
             left join slice p on p.id = s.parent_id \
             where s.name like 'traced::%' or s.name = 'rest' group by 1, 2 order by 1, 2",
        );
        let expected = [
            "rest traced::branch 3000 1",
            "traced::branch - 3000 1",
            "traced::leaf rest 3000 1",
            "traced::leaf traced::branch 3000 1",
            "traced::query - 3000 1",
            "traced::request - 1000 1",
        ];
        assert_eq!(rows, expected, "{name}");
        let [tracks, shortest_query, lost] = trace.numbers([
            "select count(distinct track_id) from slice where name = 'traced::request'",
            "select min(dur) from slice where name = 'traced::query'",
            LOST,
        ]);
        assert_eq!((tracks, lost), (1000.0, 0.0));
        assert!(shortest_query >= 1.9e6, "{shortest_query}");
    }
}

#[test]
fn threads_that_live_an_instant_keep_their_names_and_calls() {
    let run = traced("churns", "trace:t", 500).run();
    let Some(trace) = Trace::open(run.path("t")) else {
        return;
    };
    let names = "select count(distinct t.name) from slice s join thread_track k on k.id = track_id \
        join thread t using (utid) where s.name = 'traced::leaf' and t.name like 'brief %'";
    assert_eq!(trace.numbers([&calls("leaf"), names]), [500.0; 2]);
}

#[test]
fn each_period_loads_alone_and_none_loses_a_call() {
    let run = traced("paces", "trace:t{seq},every=300ms", 80_000).run();
    assert!(run.files().len() >= 3, "{:?}", run.files());
    let mut leaves = 0.0;
    for name in run.files() {
        let Some(trace) = Trace::open(run.path(&name)) else {
            return;
        };
        // A call that spans the change of files is in both, and ends in the second.
        let ended = format!("{} and dur >= 0", calls("leaf"));
        let astray = "select count(*) from slice s join thread_track k on k.id = track_id \
            join thread t using (utid) where s.name = 'traced::leaf' \
            and (depth != 1 or ifnull(t.name, '') = '')";
        let [ended, astray] = trace.numbers([&ended, astray]);
        assert_eq!(astray, 0.0, "{name}");
        leaves += ended;
    }
    assert_eq!(leaves, 80_000.0);
}

#[test]
fn calls_that_end_between_periods_are_not_reopened() {
    let run = traced("naps", "trace:t{seq},every=400ms,duration=200ms", 30).run();
    let Some(trace) = Trace::open(run.path("t2")) else {
        return;
    };
    let deepest = "select max(depth) from slice";
    let [naps, deepest] = trace.numbers([&calls("nap"), deepest]);
    assert!(naps > 0.0 && deepest == 0.0, "{naps} naps, {deepest} deep");
}
