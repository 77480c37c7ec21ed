//! Recordings that run for months: periods, rotation, crashes and memory limits.
#![cfg(all(target_os = "linux", feature = "record"))]

mod crashes;
mod memory;
mod periods;
mod setups;

use support::{Profile, Program, Run};

/// A `#[profiled(env)]` service with `PROFILED` set to `spec`.
fn service(spec: &str) -> Program {
    Program::new("service").env("PROFILED", spec)
}

/// The profiles `PREFIX0`, `PREFIX1` and so on, of which there are at least two.
#[track_caller]
fn sequence(run: &Run, prefix: &str) -> Vec<Profile> {
    let count = run
        .files()
        .iter()
        .filter(|name| name.starts_with(prefix))
        .count();
    assert!(count > 1, "{:?}", run.files());
    (0..count)
        .map(|seq| run.profile(&format!("{prefix}{seq}")))
        .collect()
}
