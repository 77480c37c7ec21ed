//! What one CPU sample costs the process.

use anyhow::Result;

use super::{Suite, build_workloads, off, ours};
use crate::bench::Bench;
use crate::interleave::{Runs, rounds, turns};
use crate::process::Program;
use crate::recorded;
use crate::stats::Series;
use crate::table::{Row, Target};

pub const SUITE: Suite = Suite {
    name: "cpu",
    about: "the cost of a CPU sample",
    seconds: 75,
    build: build_workloads,
    run,
};

/// The peers take no more real samples than the kernel has ticks, commonly 250 a second.
const HZ: u32 = 250;

/// A whole number of ticks at 100, 250, 300 and 1000 Hz, so that every turn holds as many.
const TURN_MS: usize = 20;

fn run(bench: &Bench) -> Result<Vec<Row>> {
    // The profiler's threads stay on one core and the spinning thread moves to another, so nothing counts twice.
    let spin = |program: Program, ms: usize| {
        program
            .with("work", "spin")
            .with("ms", ms)
            .on(&bench.cores()[..1])
            .with("core", bench.cores()[1])
    };
    let recording = |options| {
        ours(bench, &format!("cpu:cpu.pprof,hz={HZ},{options}")).inspect(recorded::cpu_samples)
    };
    let peer = |name| bench.built(name).with("hz", HZ);

    let programs = [
        bench.built("plain"),
        off(bench.built("ours")),
        recording("checkpoint=off"),
        peer("with-pprof"),
        peer("with-rpprof"),
        peer("empty-handler"),
    ];
    let [control, again, us, pprof, rpprof, floor] = turns(
        bench.count(12, 1),
        40,
        &programs.map(|program| spin(program, TURN_MS)),
    )?;
    // Our background thread also works between turns, so its cost is taken from unbroken runs. The peers have none.
    let [steady, checkpointed] = rounds(
        1,
        &[
            spin(recording("checkpoint=off"), bench.count(3000, 1000)),
            spin(recording(""), bench.count(10_000, 1000)),
        ],
    )?;

    let samples = |runs: &Runs| runs.of("samples") / runs.of("sampled_s");
    let interrupted = |runs: &Runs| (runs.of("lost") - control.of("lost")) * 1e6 / samples(runs);
    let background = |runs: &Runs| (runs.of("others") * 1e6 / samples(runs)).median().value;
    let row = |name, unit, figure: Series, theirs: &dyn Fn(&Runs) -> Series| {
        Row::new(name, unit, figure.median())
            .beside("pprof", theirs(&pprof).median())
            .beside("rpprof", theirs(&rpprof).median())
    };
    Ok(vec![
        row(
            "process CPU added by a sample, 30 frames deep",
            "µs",
            interrupted(&us) + background(&steady),
            &interrupted,
        )
        .target(Target::Ratio(0.5)),
        row(
            "the floor: the same timer, with a handler that only counts",
            "µs",
            interrupted(&floor),
            &interrupted,
        ),
        Row::new(
            "of ours, on the background thread",
            "µs",
            background(&steady),
        ),
        Row::new(
            "the same with checkpoints, which the peers lack",
            "µs",
            background(&checkpointed),
        ),
        Row::new(
            "A/A control",
            "µs",
            ((again.of("lost") - control.of("lost")) * 1e6 / f64::from(HZ)).median(),
        ),
        row("real samples a second", "", samples(&us), &samples),
    ])
}
