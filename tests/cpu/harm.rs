//! The program is left unharmed.

use support::{Program, assert_near};

use crate::{assert_time, record, scenario};

#[test]
fn panics_and_backtraces_are_sampled_safely() {
    let (run, cpu) = record(scenario("panics", "hz=1000"));
    assert_time(&run, &cpu, "panic_repeatedly");
}

#[test]
fn thousands_of_recordings_leak_nothing() {
    let run = Program::new("cpu")
        .args(["churn_recordings", "cpu,hz=1000,files=off,quiet"])
        .run();
    // A leak of 500 bytes a recording would show.
    run.assert_no_leak(1 << 20);
}

#[test]
fn a_hundred_thousand_threads_leak_nothing() {
    let (run, cpu) = record(scenario("churn_threads", "checkpoint=off"));
    // A leak of 26 bytes a thread would show.
    run.assert_no_leak(2 << 20);
    assert_near("total", cpu.total(), run.truth("process"), 0.03);
}

#[test]
fn errno_is_never_changed() {
    let (run, cpu) = record(scenario("errno", "hz=1000"));
    assert_eq!(run.truth::<u32>("changes"), 0);
    assert!(
        cpu.comment("samples taken")
            .unwrap()
            .parse::<u32>()
            .unwrap()
            >= 90
    );
}

#[test]
fn the_programs_own_handlers_get_their_signals_and_no_others() {
    for name in ["own_sigprof", "own_sigurg"] {
        let (run, cpu) = record(scenario(name, ""));
        assert_eq!(run.truth::<u32>("handled"), 10);
        assert_time(&run, &cpu, "raise_and_compute");
    }
}

#[test]
fn forked_children_finish_and_write_nothing() {
    let (run, cpu) = record(scenario("fork", "hz=1000,mem:mem.pprof,checkpoint=off"));
    assert_eq!(run.truth::<u32>("failures"), 0);
    assert!(!run.truth::<bool>("written_by_a_child"));
    assert_eq!(run.files(), ["cpu.pprof", "mem.pprof"]);
    assert_eq!(cpu.cum("in_child"), 0.0);
    assert_eq!(run.profile("mem.pprof").cum("in_child"), 0.0);
}

#[test]
fn no_timer_outlives_an_exec() {
    for hz in ["hz=250", "hz=1000"] {
        let run = scenario("exec", hz).run();
        assert_eq!(run.stdout.matches("survived=true").count(), 2);
    }
}
