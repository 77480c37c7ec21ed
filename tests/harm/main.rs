//! A program with a bare `#[profiled]` on `main` does what it would have done without.
#![cfg(all(target_os = "linux", target_env = "gnu", feature = "record"))]

mod endings;
mod processes;
mod resources;
mod signals;

use support::{Build, Program, Run};

const CPU: &str = "harm_profile_cpu.pprof";
const MEM: &str = "harm_profile_mem.pprof";

/// The scenario in a release build and in a debug build, each in a directory of its own.
fn harm(arguments: &[&str]) -> [Program; 2] {
    [Build::Release, Build::Debug].map(|build| Program::new("harm").build(build).args(arguments))
}

#[track_caller]
fn assert_recorded(run: &Run) {
    assert!(run.profile(CPU).cum("work") > 0.0);
    assert!(run.profile(MEM).cum("work") >= f64::from(16 << 20));
    assert!(run.stderr.contains(&format!("wrote {MEM}")), "no summary");
}
