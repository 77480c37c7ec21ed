//! Each fault strikes once before the recording starts, and once while it runs.

use std::os::unix::fs::MetadataExt;

use support::{Program, Run};

const CPU: &str = "faults_profile_cpu.pprof";

/// Asserts that the program did its work and ended well.
fn suffer(fault: &str) -> [Run; 2] {
    ["before", "during"].map(|when| {
        let program = Program::new("faults").args(["suffer", "all,threads,hz=1000", fault, when]);
        // Root is exempt from the limit on threads.
        let program = if fault == "threads" {
            program.non_root()
        } else {
            program
        };
        let run = program.run();
        assert_eq!(run.truth::<u64>("result"), 5_000_000);
        assert!(!run.stderr.contains("panicked"));
        run
    })
}

#[track_caller]
fn assert_says(run: &Run, words: &str) {
    assert!(run.stderr.contains(words), "no word of `{words}`");
}

#[track_caller]
fn assert_cpu_is_recorded(run: &Run, directory: &str) {
    assert!(run.profile(&format!("{directory}{CPU}")).cum("work") > 100e6);
}

fn is_root() -> bool {
    let is_root = std::fs::metadata("/proc/self").unwrap().uid() == 0;
    if !is_root {
        support::skip("only root can bring this fault about");
    }
    is_root
}

#[test]
fn no_descriptors_are_left() {
    for run in suffer("descriptors") {
        assert_says(&run, &format!("{CPU}: Too many open files"));
        assert_says(&run, "ulimit -n");
    }
}

#[test]
fn no_threads_are_left() {
    let runs = suffer("threads");
    assert_says(&runs[0], "can't start a thread");
    runs.iter().for_each(|run| assert_cpu_is_recorded(run, ""));
}

#[test]
fn no_timers_are_left() {
    let [before, during] = suffer("timers");
    assert_says(&before, "can't sample the CPU");
    assert!(before.profile(CPU).cum("[unsampled]") > 100e6);
    assert_cpu_is_recorded(&during, "");
}

#[test]
fn memory_can_be_neither_mapped_nor_protected() {
    for fault in ["mmap", "mprotect"] {
        let runs = suffer(fault);
        assert_says(&runs[0], "can't start a thread");
        runs.iter()
            .for_each(|run| assert!(run.profile(CPU).total() > 100e6));
    }
}

#[test]
fn perf_events_are_forbidden_on_pain_of_death() {
    suffer("perf")
        .iter()
        .for_each(|run| assert_cpu_is_recorded(run, ""));
}

#[test]
fn there_is_no_proc() {
    for run in is_root().then(|| suffer("proc")).into_iter().flatten() {
        assert_says(&run, "/proc is missing");
        assert_cpu_is_recorded(&run, &format!("root/{}", run.path("").display()));
    }
}

#[test]
fn stderr_is_closed() {
    for run in suffer("stderr") {
        assert_cpu_is_recorded(&run, "");
        let trace = std::fs::read(run.path("faults_profile.trace")).unwrap();
        assert!(!String::from_utf8_lossy(&trace).contains("profiled: "));
    }
}

#[test]
fn the_executable_is_deleted_or_replaced() {
    for run in ["deleted", "replaced"].into_iter().flat_map(suffer) {
        assert_cpu_is_recorded(&run, "");
    }
}

#[test]
fn privileges_are_dropped() {
    for run in is_root()
        .then(|| suffer("privileges"))
        .into_iter()
        .flatten()
    {
        assert_cpu_is_recorded(&run, "");
        let wall = run.profile("faults_profile_wall.pprof");
        assert!(wall.cum("[unreadable: no access to /proc]") > 0.0);
    }
}
