//! Totals, and the shares of functions.

use std::time::Duration;

use support::{Profile, Program, Run, assert_near, assert_share};

use crate::{assert_time, record, scenario};

/// A thread's last interval may go unsampled. 3% is at least 60 ms, or for eight threads 120 ms: a
/// false alarm once in 1,000 runs on an overloaded machine, and never on an idle one.
fn assert_totals(hz: u32, threads: u32, forbid_perf: &str) -> Profile {
    let milliseconds = (threads * 125 * 1000 / hz.min(250)).max(2000);
    let program = scenario("threads", &format!("hz={hz}")).env("FORBID_PERF", forbid_perf);
    let (run, cpu) = record(program.args([milliseconds, threads].map(|it| it.to_string())));
    let case = format!(
        "{hz} Hz, {threads} threads, {}",
        cpu.comment("engine").unwrap()
    );
    assert_near(
        &format!("{case}: total"),
        cpu.total(),
        run.truth("process"),
        0.03,
    );
    let sampled = cpu.labeled("thread", "worker").cum("work");
    assert_near(
        &format!("{case}: sampled"),
        sampled,
        run.truth("work"),
        0.03,
    );
    cpu
}

#[test]
fn one_threads_total_matches_getrusage() {
    for hz in [100, 250, 1000] {
        assert_totals(hz, 1, "");
    }
}

#[test]
fn eight_threads_total_matches_getrusage() {
    for hz in [100, 250, 1000] {
        assert_totals(hz, 8, "");
    }
}

#[test]
fn totals_hold_where_perf_events_are_forbidden() {
    for penalty in ["error", "kill"] {
        let cpu = assert_totals(1000, 4, penalty);
        assert!(!cpu.comment("engine").unwrap().contains("perf"));
    }
}

/// Shares are of the whole process, so time that went to `[unsampled]` is missed.
fn assert_shares(case: &str, program: Program, functions: &[&str]) -> (Run, Profile) {
    let (run, cpu) = record(program);
    let process = run.truth("process");
    let case = format!("{case}, {} samples", cpu.comment("samples taken").unwrap());
    for function in functions {
        let (measured, truth) = (cpu.cum(function), run.truth(function));
        assert_share(
            &format!("{case}: {function}"),
            (measured, cpu.total()),
            (truth, process),
        );
    }
    assert_near(&format!("{case}: total"), cpu.total(), process, 0.03);
    (run, cpu)
}

/// 5,000 independent samples give a share a standard deviation of at most 0.71 points, and periodic
/// ones do better. So three points are passed by chance less than once in 40,000 runs.
#[test]
fn a_known_split_is_recovered() {
    let split = |milliseconds| scenario("split", "hz=1000").args([milliseconds, "125"]);
    let (_, trial) = record(split("1"));
    let samples_faster_than_ticks = trial.comment("engine").unwrap().contains("perf");
    let program = split(if samples_faster_than_ticks {
        "5200"
    } else {
        "21000"
    });
    assert_shares("hz=1000", program, &["sixty", "thirty", "ten"]);
}

/// Each of 5,000 threads is hit or missed like a coin, which misjudges their 10 s with a standard
/// deviation of 2 ms * sqrt(5,000) = 141 ms. That is 0.7 points: a false alarm once in 40,000 runs.
#[test]
fn threads_that_live_two_milliseconds_get_their_share() {
    let program = scenario("brief_threads", "")
        .args(["20000", "20"])
        .timeout(Duration::from_secs(600));
    assert_shares("hz=250", program, &["steady", "brief"]);
}

/// With an interval of 1 ms, 1,250 threads give 0.5 ms * sqrt(1,250) = 18 ms, or 0.35 points.
#[test]
fn brief_threads_get_their_share_above_the_tick_rate() {
    let program = scenario("brief_threads", "hz=1000").args(["5000", "10"]);
    assert_shares("hz=1000", program, &["steady", "brief"]);
}

/// The four ends of a function's two stretches give 6 ms * sqrt(4) = 12 ms. Three points are 120 ms.
#[test]
fn system_time_goes_to_its_own_function_without_privileges() {
    for (hz, forbid_perf) in [("hz=250", ""), ("hz=1000", ""), ("hz=1000", "error")] {
        let program = scenario("system_time", hz).args(["4000", "2"]).non_root();
        let program = program.env("FORBID_PERF", forbid_perf);
        assert_shares(
            &format!("{hz} {forbid_perf}"),
            program,
            &["compute", "read_zeros"],
        );
    }
}

#[test]
fn time_in_libc_and_the_vdso_stays_under_its_callers() {
    let callers = ["copy", "allocate", "tell_time"];
    let (_, cpu) = assert_shares(
        "libc",
        scenario("in_libc", "hz=1000").args(["4000", "2"]),
        &callers,
    );
    for caller in callers {
        assert!(
            cpu.flat(caller) < cpu.cum(caller) / 2.0,
            "{caller} lost its callees"
        );
    }
    assert!(cpu.cum("malloc") > 0.0 && cpu.cum("clock_gettime") > 0.0);
}

#[test]
fn overlapping_recordings_each_get_their_own_answer() {
    let specs = [
        "cpu:a.pprof,hz=1000",
        "cpu:b.pprof,hz=100",
        "cpu:c.pprof,scope=thread",
    ];
    let run = Program::new("cpu").arg("overlapping").args(specs).run();
    for (file, unseen, hz) in [
        ("a", "late", 1000),
        ("b", "early", 100),
        ("c", "elsewhere", 250),
    ] {
        let cpu = run.profile(&format!("{file}.pprof"));
        println!("{file}: {cpu}");
        assert_eq!(cpu.raw.period, 1_000_000_000 / hz);
        assert_eq!(cpu.cum(unseen), 0.0);
        let seen = ["early", "middle", "late", "elsewhere"]
            .into_iter()
            .filter(|it| *it != unseen);
        seen.clone()
            .for_each(|function| assert_time(&run, &cpu, function));
        assert_near(
            "total",
            cpu.total(),
            seen.map(|it| run.truth::<f64>(it)).sum(),
            0.05,
        );
    }
}
