//! A function's recording inside a loaded library, whose threads are older than the recording.

#![cfg(all(target_os = "linux", feature = "record"))]

use support::{Program, Run, assert_near};

fn run(scenario: &str) -> Run {
    let library = Program::new("libextension.so").binary();
    Program::new("interpreter").arg(scenario).arg(library).run()
}

#[test]
fn threads_that_run_a_mark_are_sampled() {
    let run = run("marked");
    let (cpu, used) = (run.profile("cpu.pprof"), run.truth("used_ns"));
    assert_near("all", cpu.total(), used, 0.1);
    assert_near("with stacks", cpu.cum("unmarked"), used, 0.1);
}

#[test]
fn the_time_of_other_threads_is_unsampled_with_the_reason() {
    let run = run("unmarked");
    let cpu = run.profile("cpu.pprof");
    assert_near(
        "unsampled",
        cpu.cum("[unsampled]"),
        run.truth("used_ns"),
        0.1,
    );
    assert!(run.stderr.contains("a marked function; 2 had not"));
}

#[test]
fn a_function_that_only_waits_is_charged_with_nothing_that_ran_after_it() {
    assert!(run("waits").profile("cpu.pprof").total() < 30e6);
}
