//! How recordings start and end, and what becomes of their files.
#![cfg(all(target_os = "linux", feature = "record"))]

mod endings;
mod files;
mod replacing;
mod sites;
mod starts;
mod summary;

use support::{Program, Run};

/// The content of an earlier run's file, which a recording may replace.
const OLD: &str = "{\"marks\": []}";

fn lifecycle(scenario: &str, spec: &str) -> Program {
    Program::new("lifecycle").args([scenario, spec])
}

/// Asserts that the default files hold the program's one call of `work`.
#[track_caller]
fn assert_work_recorded(run: &Run) {
    assert!(run.profile("lifecycle_profile_cpu.pprof").total() > 35e6);
    support::assert_near(
        "bytes",
        run.profile("lifecycle_profile_mem.pprof").cum("work"),
        f64::from(16 << 20),
        0.01,
    );
}

/// The lines of stderr that contain `part`.
fn lines_with<'a>(run: &'a Run, part: &str) -> Vec<&'a str> {
    run.stderr
        .lines()
        .filter(|line| line.contains(part))
        .collect()
}
