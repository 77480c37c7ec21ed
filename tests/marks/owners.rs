//! Recordings that a function or a `profile!` statement owns.

use support::{Run, assert_near};

use crate::scenario;
use crate::table::row;

#[track_caller]
fn assert_only_inside(run: &Run, calls: f64) {
    let (cpu, mem) = (run.profile("cpu.pprof"), run.profile("mem.pprof"));
    assert_near("cpu", cpu.cum("inside"), run.truth("inside_ns"), 0.05);
    assert_eq!(cpu.cum("outside"), 0.0, "{cpu}");
    assert_eq!(
        (mem.cum("inside"), mem.cum("outside")),
        (100.0 * calls, 0.0),
        "{mem}"
    );
}

#[test]
fn a_hot_function_has_one_set_of_files_and_one_summary() {
    let run = scenario("", &["hot_function"]).run();
    let cpu = "marks_owners_step_profile_cpu.pprof";
    assert_eq!(
        run.files(),
        [cpu, "marks_owners_step_profile_mem.pprof", "time.json"]
    );
    assert!(run.truth::<bool>("written_after_one_call"));
    assert_eq!(row(&run, "step")["calls"], 2_000_001);
    assert_eq!(run.stderr.matches("wrote time.json").count(), 1);
}

#[test]
fn a_statement_in_a_loop_adds_every_pass_to_one_file() {
    let run = scenario("", &["statement_in_a_loop"]).run();
    assert_eq!(run.files(), ["mem.pprof"]);
    assert_eq!(run.profile("mem.pprof").total(), 100_000.0 * 100.0);
}

#[test]
fn nothing_is_recorded_between_calls() {
    assert_only_inside(&scenario("", &["only_during_calls"]).run(), 40.0);
}

#[test]
fn a_recording_of_the_whole_run_does_not_leak_into_that_of_a_function() {
    let run = scenario("cpu:whole.pprof,mem", &["only_during_calls"]).run();
    assert_only_inside(&run, 40.0);
    assert!(run.profile("whole.pprof").cum("outside") > 0.0);
}

#[test]
fn other_threads_count_during_a_call() {
    let run = scenario("", &["own_thread", "process"]).run();
    for name in ["inside", "outside"] {
        assert_near(
            name,
            run.profile("cpu.pprof").cum(name),
            run.truth(&format!("{name}_ns")),
            0.05,
        );
    }
}

#[test]
fn thread_scope_leaves_out_other_threads() {
    for owner in ["function", "guard"] {
        assert_only_inside(&scenario("", &["own_thread", owner]).run(), 1.0);
    }
}

#[test]
fn thread_scope_leaves_out_work_between_polls() {
    assert_only_inside(&scenario("", &["own_polls"]).run(), 40.0);
}

#[test]
fn off_silences_functions_and_statements() {
    for arguments in [
        &["hot_function"][..],
        &["statement_in_a_loop"],
        &["runtime_spec", "cpu"],
    ] {
        let run = scenario("OFF", arguments).run();
        assert_eq!((run.files(), &*run.stderr), (vec![], ""));
    }
}

#[test]
fn a_mistake_in_a_runtime_spec_is_printed_and_the_rest_runs() {
    let run = scenario("", &["runtime_spec", "cpuu,mem:mem.pprof; cpu,hz=0"]).run();
    assert_eq!(run.files(), ["mem.pprof"]);
    assert!(run.stderr.contains("did you mean `cpu`?") && run.stderr.contains("`hz=0`"));
}

#[test]
fn a_wait_counts_only_from_the_start_of_the_call_that_ends_it() {
    let run = scenario("", &["waits_across_calls"]).run();
    let waited = run.profile("block.pprof").cum("idle_worker");
    let in_calls: f64 = run.truth("in_calls_ns");
    assert!(
        waited > 0.0 && waited <= in_calls,
        "{waited} ns of {in_calls}"
    );
}
