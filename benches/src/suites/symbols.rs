//! What it costs to name the samples of a binary with several hundred megabytes of debug info.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use object::{Object, ObjectSection};

use super::{Suite, build_command, off};
use crate::bench::{Bench, target};
use crate::interleave::{Runs, rounds};
use crate::stats::Series;
use crate::table::{Row, Target};

pub const SUITE: Suite = Suite {
    name: "symbols",
    about: "a binary with much debug info",
    seconds: 25,
    build: |bench| {
        build_command(bench)?;
        bench.build(&["bulky-ours", "bulky-pprof"])
    },
    run,
};

fn run(bench: &Bench) -> Result<Vec<Row>> {
    let binary = target().join("release/bulky-ours");
    let working = |name| bench.built(name).with("items", 1000).with("hz", 250);
    let ours = |spec: &str| working("bulky-ours").with("spec", format!("{spec},quiet"));
    let programs = [
        ours("cpu,checkpoint=off"),
        ours("cpu"),
        off(working("bulky-ours")),
        working("bulky-pprof"),
        off(working("bulky-pprof")),
    ];
    let [us, checkpointed, idle, pprof, pprof_idle] = rounds(bench.count(6, 1), &programs)?;

    let bare = bench.scratch().join("bare.pprof");
    ours(&format!("cpu:{},symbols=off", bare.display())).run()?;
    let symbolize = bench.built("profiled").args(["symbolize"]).silent();
    let symbolize = symbolize.args([&bare, &binary, Path::new("-o"), Path::new("named.pprof")]);
    let [command] = rounds(bench.count(3, 1), &[symbolize])?;

    let row = |name, unit, us: &Runs, figure: &dyn Fn(&Runs, &Runs) -> Series| {
        Row::new(name, unit, figure(us, &idle).median())
            .beside("pprof", figure(&pprof, &pprof_idle).median())
    };
    let time = |on: &Runs, _: &Runs| on.of("start_ms") + on.of("stop_ms");
    let memory = |on: &Runs, off: &Runs| on.of("high_water_mb") - off.of("high_water_mb");
    let cpu = |on: &Runs, _: &Runs| on.of("cpu_s") * 1e3 - on.of("work_thread_cpu_ns") / 1e6;
    Ok(vec![
        Row::new("its debug info", "MB", debug_bytes(&binary)? / 1e6),
        Row::new("its run", "s", idle.of("cpu_s").median()),
        row("start and stop, with the file written", "ms", &us, &time).target(Target::Ratio(0.5)),
        row("peak memory added", "MB", &us, &memory).target(Target::Ratio(0.5)),
        row(
            "with a checkpoint, which pprof lacks: all CPU but the work's",
            "ms",
            &checkpointed,
            &cpu,
        ),
        row(
            "with a checkpoint: peak memory added",
            "MB",
            &checkpointed,
            &memory,
        ),
        Row::new(
            "`profiled symbolize`",
            "ms",
            (command.of("wall_s") * 1e3).median(),
        ),
    ])
}

fn debug_bytes(binary: &Path) -> Result<f64> {
    let bytes = fs::read(binary)?;
    let elf = object::File::parse(&*bytes).context("it is no ELF file")?;
    let debug = elf
        .sections()
        .filter(|it| it.name().is_ok_and(|it| it.starts_with(".debug")));
    Ok(debug.map(|it| it.size() as f64).sum())
}
