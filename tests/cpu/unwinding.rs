//! Frames that a plain rule doesn't get past still have their callers.

use support::{Build, Profile, Sample};

use crate::{record, scenario};

/// Every sample in `function` has `caller` above it, then its thread's root, and a name for each
/// frame of the program. One in 100 may have hit an instruction that its table gets wrong.
#[track_caller]
fn assert_whole(profile: &Profile, function: &str) {
    let is_whole = |it: &Sample| {
        let mut from_caller = it.stack.iter().skip_while(|it| !it.is(function));
        let has_root = it.has("_start") || it.mentions("thread_start");
        from_caller.any(|it| it.is("caller")) && has_root && !it.has("[truncated]")
    };
    let (all, whole) = (profile.cum(function), profile.sum(is_whole));
    assert!(
        all > 0.0 && whole >= 0.99 * all,
        "{function}: {whole} of {all}"
    );
}

#[test]
fn a_frame_that_is_being_probed_has_its_caller() {
    let (_, cpu) = record(scenario("big_frame", "hz=1000"));
    assert!(cpu.flat("with_scratch") > 0.5 * cpu.total());
    assert_whole(&cpu, "with_scratch");
}

#[test]
fn added_segments_lead_back_to_the_threads_own_stack() {
    let (run, cpu) = record(scenario("segments", "hz=1000,mem:mem.pprof,rate=1"));
    for profile in [cpu, run.profile("mem.pprof").view("alloc_space")] {
        assert_whole(&profile, "leaf");
        for sample in profile.samples.iter().filter(|it| it.has("leaf")) {
            let switches = sample.stack.iter().filter(|it| it.is("rust_psm_on_stack"));
            assert_eq!(switches.count(), 3);
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_signal_handler_has_the_code_that_it_interrupted() {
    assert_whole(&record(scenario("in_handler", "hz=1000")).1, "handler");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn hand_written_assembly_has_its_caller_with_any_table_or_none() {
    let (run, cpu) = record(scenario("assembly", "hz=1000,mem:mem.pprof,rate=1"));
    let mem = run.profile("mem.pprof").view("alloc_space");
    for function in ["by_expression", "by_register", "undescribed"] {
        assert_whole(&cpu.filter(|it| it.stack[0].is(function)), function);
        assert_whole(&cpu.filter(|it| it.has("leaf")), function);
        assert_whole(&mem, function);
    }
    let is_mapped = |it: &&support::raw::Location| it.mapping_id != 0 || !it.line.is_empty();
    assert!(cpu.raw.location.iter().all(|it| is_mapped(&it)));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn generated_code_has_its_callers_and_is_marked() {
    let (_, cpu) = record(scenario("generated", "hz=1000"));
    let generated = cpu.filter(|it| it.stack[0].name.starts_with("0x") && it.has("[truncated]"));
    assert!(generated.cum("caller") > 0.5 * cpu.total());
}

#[test]
fn a_function_that_left_by_a_tail_call_is_restored() {
    for build in [Build::Release, Build::Lines] {
        let (_, cpu) = record(scenario("tail_call", "hz=1000").build(build));
        assert!(cpu.cum("leaf") > 0.0);
        for sample in cpu.samples.iter().filter(|it| it.has("leaf")) {
            let mut above = sample.stack.iter().skip_while(|it| !it.is("leaf")).skip(1);
            assert!(above.next().unwrap().is("leaves_by_a_jump"), "{sample:?}");
        }
    }
}

#[test]
fn time_in_a_marks_own_code_is_the_profilers() {
    for build in [Build::Release, Build::Debug] {
        let (_, cpu) = record(scenario("hot_mark", "hz=1000,time").build(build));
        let marked = cpu.filter(|it| it.has("marked"));
        assert!(marked.flat("[profiler]") > 0.0);
        assert_eq!(cpu.sum(|it| it.mentions("profiled_runtime")), 0.0);
    }
}
