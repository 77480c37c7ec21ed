//! Stacks reach their root, or say that they don't.

use support::{Build, Profile, Program, Sample};

use crate::{assert_time, record, scenario};

fn is_truncated(sample: &Sample) -> bool {
    sample
        .stack
        .last()
        .is_some_and(|root| root.is("[truncated]"))
}

#[track_caller]
fn assert_truncated(cpu: &Profile, function: &str) {
    assert_eq!(cpu.filter(is_truncated).cum(function), cpu.cum(function));
}

#[test]
fn stacks_reach_their_threads_root() {
    for build in [Build::Release, Build::Debug, Build::Lto, Build::Static] {
        let (_, cpu) = record(scenario("ordinary", "hz=1000").build(build));
        let sampled = cpu.filter(|it| !it.has("[profiler]") && !it.has("[unsampled]"));
        let whole = sampled.sum(|it| {
            let from_the_start = it.has("_start") || it.mentions("thread_start");
            from_the_start && !is_truncated(it)
        });
        let percent = whole / sampled.total() * 100.0;
        println!("{build:?}: {percent:.2}% of stacks are whole");
        assert!(percent >= 99.0);
        assert!(cpu.cum("index_words") > 0.9 * sampled.total());
    }
}

#[test]
fn a_stack_that_ends_at_main_is_whole_when_panics_abort() {
    let run = Program::new("lifecycle").build(Build::Abort);
    let cpu = run
        .args(["returns", "cpu:cpu.pprof"])
        .run()
        .profile("cpu.pprof");
    assert!(cpu.cum("lifecycle::work") > 0.0);
    assert_eq!(cpu.filter(is_truncated).cum("lifecycle::work"), 0.0);
}

#[test]
fn line_tables_add_inlined_functions_files_and_lines() {
    let (_, cpu) = record(scenario("ordinary", "").build(Build::Lines));
    let source = include_str!("../programs/src/bin/cpu/stacks.rs");
    let line = 1 + source
        .lines()
        .position(|it| it.contains(".entry(format!"))
        .unwrap() as i64;
    let on_the_line = cpu.sum(|sample| {
        let mut frames = sample.stack.iter().filter(|it| it.is("index_words"));
        frames.any(|it| it.file.ends_with("cpu/stacks.rs") && it.line == line)
    });
    assert!(on_the_line > 0.3 * cpu.total());
    assert!(cpu.cum("timed") > 0.9 * cpu.cum("index_words"));
}

#[test]
fn a_library_loaded_later_has_names_and_callers() {
    let (run, cpu) = record(scenario("late_library", "").with_plugin());
    assert_time(&run, &cpu, "plugin_spin");
    assert_time(&run, &cpu.filter(|it| it.has("call_plugin")), "plugin_spin");
}

#[test]
fn deep_recursion_keeps_both_ends() {
    let (run, cpu) = record(scenario("deep", "hz=1000").arg("10000"));
    assert_time(&run, &cpu.filter(|it| it.has("descend")), "leaf");
    let has_both_ends =
        |it: &Sample| it.has("[frames omitted]") && it.has("main") && !is_truncated(it);
    assert_eq!(cpu.filter(has_both_ends).cum("leaf"), cpu.cum("leaf"));
}

#[test]
fn a_stack_too_deep_to_walk_keeps_the_leaf_end() {
    let (run, cpu) = record(scenario("deep", "hz=1000").arg("20000"));
    assert_time(&run, &cpu.filter(|it| it.has("descend")), "leaf");
    assert_truncated(&cpu, "leaf");
}

#[test]
fn a_nearly_full_stack_does_not_overflow() {
    let (run, cpu) = record(scenario("small_stack", "hz=1000,mem:mem.pprof,rate=1"));
    assert_time(&run, &cpu, "leaf");
    assert!(run.profile("mem.pprof").cum("leaf") >= 8.0);
}

/// Rust's alternate stacks have 8 KiB, and the kernel's frame takes up to 3.5 of them.
#[test]
fn a_sample_takes_little_of_the_signal_stack() {
    for build in [Build::Release, Build::Debug] {
        let program = scenario("signal_stack", "hz=10000,mem,rate=1").build(build);
        let ours: u64 = program.run().truth("ours");
        println!("{build:?}: {ours} bytes");
        assert!((1..2500).contains(&ours));
    }
}

#[test]
fn a_stack_of_the_programs_own_making_is_marked_truncated() {
    let (run, cpu) = record(scenario("own_stack", "hz=1000,mem:mem.pprof,rate=1"));
    assert_time(&run, &cpu, "leaf");
    assert_truncated(&cpu, "leaf");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn missing_and_wrong_unwind_tables_give_truncated_stacks() {
    let (run, cpu) = record(scenario("bad_unwind_tables", "hz=1000"));
    for function in ["no_table", "wrong_table"] {
        assert_time(&run, &cpu, function);
        assert_truncated(&cpu, function);
    }
}
