//! The CPU sampler, against programs that read their own CPU clocks.
//!
//! CPU clocks stand still while a thread is kept waiting, so a busy machine doesn't change the truth.
//! It does make samples irregular: ticks then find a thread about every 6 ms of its CPU time, and
//! not every 4. Tolerances take the worst case, exponential gaps of that mean. Each end of a stretch
//! of work is then misjudged by over `t` with a probability of `exp(-t / 6 ms)`.

#![cfg(all(target_os = "linux", feature = "record"))]

mod builds;
mod examples;
mod files;
mod harm;
mod shares;
mod stacks;
mod unwinding;

use support::{Profile, Program, Run, assert_near};

/// A scenario, recorded into `cpu.pprof` with these options.
fn scenario(name: &str, options: &str) -> Program {
    Program::new("cpu").args([name, &format!("cpu:cpu.pprof,{options}")])
}

/// Runs a program. The profile's heaviest stacks go to the test's output.
fn record(program: Program) -> (Run, Profile) {
    let run = program.run();
    let cpu = run.profile("cpu.pprof");
    println!("{cpu}");
    (run, cpu)
}

/// For a stretch of a second or more, 5% is 50 ms: a false alarm twice in 10^4 at worst.
#[track_caller]
fn assert_time(run: &Run, cpu: &Profile, function: &str) {
    assert_near(function, cpu.cum(function), run.truth(function), 0.05);
}
