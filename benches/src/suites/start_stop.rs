//! What a short CPU recording costs besides its samples.

use anyhow::Result;

use super::{Suite, build_workloads, off, ours};
use crate::bench::Bench;
use crate::interleave::{Runs, rounds};
use crate::recorded;
use crate::stats::Series;
use crate::table::{Row, Target};

pub const SUITE: Suite = Suite {
    name: "start-stop",
    about: "starting a CPU profile, and writing it",
    seconds: 10,
    build: build_workloads,
    run,
};

fn run(bench: &Bench) -> Result<Vec<Row>> {
    let peer = |name| bench.built(name).with("hz", 250);
    let programs = [
        ours(bench, "cpu:cpu.pprof,hz=250").inspect(recorded::cpu_samples),
        off(bench.built("ours")),
        peer("with-pprof"),
        off(peer("with-pprof")),
        peer("with-rpprof"),
        off(peer("with-rpprof")),
    ];
    let [us, us_off, pprof, pprof_off, rpprof, rpprof_off] = rounds(
        bench.count(9, 1),
        &programs.map(|program| program.with("work", "format").with("passes", 200)),
    )?;

    let row = |name, unit, figure: &dyn Fn(&Runs, &Runs) -> Series| {
        Row::new(name, unit, figure(&us, &us_off).median())
            .beside("pprof", figure(&pprof, &pprof_off).median())
            .beside("rpprof", figure(&rpprof, &rpprof_off).median())
    };
    Ok(vec![
        row("start and stop, with the file written", "ms", &|on, _| {
            on.of("start_ms") + on.of("stop_ms")
        })
        .target(Target::Ratio(0.2)),
        row("of that, start", "ms", &|on, _| on.of("start_ms")),
        row("peak memory added", "MB", &|on, off| {
            on.of("high_water_mb") - off.of("high_water_mb")
        })
        .target(Target::Ratio(0.2)),
        row("samples in the file", "", &|on, _| on.of("samples")),
    ])
}
