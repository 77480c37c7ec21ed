//! Short runs of the stress program, which judges itself. `.ci/stress` makes a long one.

use std::time::Duration;

use support::{Build, Program};

fn stress(build: Build, seed: u64) {
    let program = Program::new("stress")
        .build(build)
        .args(["4", &seed.to_string()]);
    let run = program.timeout(Duration::from_secs(600)).run();
    assert_eq!(run.truth::<String>("verdict"), "passed");
    for recorded in ["cpu_samples", "heap_bytes"] {
        assert!(run.truth::<u64>(recorded) > 0, "no {recorded}");
    }
}

#[test]
fn with_the_wrapper_and_a_profiler_that_stops_between_rounds() {
    stress(Build::Release, 0);
}

#[test]
fn with_the_malloc_hooks_and_a_recording_that_lasts() {
    stress(Build::Release, 3);
}

#[test]
fn with_overflow_checks_and_large_frames() {
    stress(Build::Debug, 1);
}
