//! `max_memory`, against programs with far more stacks than it holds.

use support::{Build, Program, Run, assert_near};

const DEFAULT_BOUND: u64 = 64_000_000;
const LATE_SITE_BYTES: f64 = (8 << 20) as f64;

fn run(build: Build, args: &[&str]) -> Run {
    let run = Program::new("memory").build(build).args(args).run();
    println!("{build:?} {args:?}\n{}", run.stdout);
    run
}

/// Unbounded, its 100,000 samples would take over 150 MB. They make 2% six standard deviations.
#[test]
fn recursion_is_folded_and_stays_under_its_functions() {
    for build in [Build::Release, Build::Debug] {
        let spec = "cpu,mem:m,rate=16KiB,checkpoint=500ms,report";
        let run = run(build, &["evaluator", spec, "100", "16000"]);
        assert!(run.truth::<u64>("added_rss") < DEFAULT_BOUND);

        let (mem, all) = (run.profile("m"), run.truth::<f64>("evaluated"));
        assert!(mem.cum("[recursion]") > all / 2.0);
        assert_eq!(mem.cum("[other]") + mem.cum("[frames omitted]"), 0.0);
        assert_near("eval", mem.cum("eval"), all, 0.02);
        assert_near(
            "evaluator",
            mem.cum("evaluator"),
            all + LATE_SITE_BYTES,
            0.02,
        );
        assert_eq!(mem.cum("afterwards"), LATE_SITE_BYTES);
        // Of the 101 nodes on a path, two on average have no `call` above them.
        for function in ["call", "block"] {
            assert_near(function, mem.cum(function), all * 99.0 / 101.0, 0.02);
        }
    }
}

#[test]
fn stacks_without_recursion_lose_their_middle_before_their_ends() {
    let run = run(Build::Release, &["sprawl", "mem:m,rate=1", "60000"]);
    assert!(run.truth::<u64>("added_rss") < DEFAULT_BOUND);
    let mem = run.profile("m");
    assert_eq!(mem.flat("leaf"), 60_000.0 * 1024.0);
    assert_eq!(mem.flat("afterwards"), LATE_SITE_BYTES);
    assert!(mem.cum("[frames omitted]") > mem.total() / 2.0);
    assert_eq!(mem.cum("[other]"), 0.0);
}

#[test]
fn the_bound_can_be_raised() {
    let spec = "mem:m,rate=1,max_memory=256MB";
    let mem = run(Build::Release, &["sprawl", spec, "60000"]).profile("m");
    assert_eq!(mem.cum("[frames omitted]"), 0.0);
    assert_eq!(mem.cum("f24"), 60_000.0 * 1024.0);
}

/// Each of the 1,600,000 blocks would be a live sample. The coarser rate leaves an error under 2%.
#[test]
fn live_samples_are_bounded_too_and_a_message_says_so() {
    let run = run(Build::Release, &["leak", "mem:m,rate=64", "100"]);
    // glibc adds 16 bytes to each block of 64.
    assert!(run.truth::<u64>("added_rss") < (125 << 20) + DEFAULT_BOUND);
    let live = run.profile("m").view("inuse_space").total();
    assert_near("live", live, (100 << 20) as f64, 0.02);
    assert_eq!(run.stderr.matches("raise `max_memory`").count(), 1);
}

#[test]
fn every_format_is_written_within_the_bound() {
    let spec = "mem:m.folded,mem:m.txt,heap:m.html,heap:m,rate=16KiB";
    let run = run(Build::Lines, &["evaluator", spec, "200", "2000"]);
    assert!(run.truth::<u64>("added_rss") < DEFAULT_BOUND);
    let folded = run.read("m.folded");
    let value = |line: &str| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap();
    let evaluated = folded
        .lines()
        .filter(|it| it.contains("::eval;"))
        .map(value);
    assert_near("folded", evaluated.sum(), run.truth("evaluated"), 0.02);
}
