//! What one CPU sample costs the process.

use anyhow::Result;

use super::{Suite, build_workloads, off, ours};
use crate::bench::Bench;
use crate::interleave::{Runs, rounds};
use crate::process::Program;
use crate::recorded;
use crate::stats::Series;
use crate::table::{Row, Target};

pub const SUITE: Suite = Suite {
    name: "cpu",
    about: "the cost of a CPU sample",
    seconds: 35,
    build: build_workloads,
    run,
};

/// The peers take no more real samples than the kernel has ticks, commonly 250 a second.
const HZ: u32 = 250;

fn run(bench: &Bench) -> Result<Vec<Row>> {
    // The profiler's threads stay on one core and the spinning thread moves to another, so nothing counts twice.
    let spin = |program: Program, seconds: usize| {
        program
            .with("work", "spin")
            .with("seconds", seconds)
            .on(&bench.cores()[..1])
            .with("core", bench.cores()[1])
    };
    let recording = |options| {
        ours(bench, &format!("cpu:cpu.pprof,hz={HZ},{options}")).inspect(recorded::cpu_samples)
    };
    let peer = |name| bench.built(name).with("hz", HZ);

    let programs = [
        off(bench.built("ours")),
        recording("checkpoint=off"),
        peer("with-pprof"),
        peer("with-rpprof"),
    ];
    let [control, us, pprof, rpprof] =
        rounds(bench.count(6, 1), &programs.map(|program| spin(program, 1)))?;
    let long = bench.count(10, 2);
    let [with_checkpoints] = rounds(1, &[spin(recording(""), long)])?;

    let unprofiled = control.of("lost_ns_a_second").median().value;
    let samples = |runs: &Runs| runs.of("samples") * runs.of("share_of_samples");
    let interrupted =
        |runs: &Runs| (runs.of("lost_ns_a_second") - unprofiled) / samples(runs) / 1e3;
    let in_background = |runs: &Runs| runs.of("others_ns_a_second") / samples(runs) / 1e3;
    let whole = |runs: &Runs| interrupted(runs) + in_background(runs);
    let row = |name, unit, figure: &dyn Fn(&Runs) -> Series| {
        Row::new(name, unit, figure(&us).median())
            .beside("pprof", figure(&pprof).median())
            .beside("rpprof", figure(&rpprof).median())
    };
    Ok(vec![
        row(
            "process CPU added by a sample, 30 frames deep",
            "µs",
            &whole,
        )
        .target(Target::Ratio(0.5)),
        row("of that, taken from the sampled thread", "µs", &interrupted),
        row("real samples a second", "", &samples),
        Row::new(
            format!(
                "process CPU added by a sample over {long} s, with the checkpoints that the peers lack"
            ),
            "µs",
            (whole(&with_checkpoints) * long as f64).median(),
        ),
    ])
}
