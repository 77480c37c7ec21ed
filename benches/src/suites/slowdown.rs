//! How much `#[profiled(cpu, mem)]` on `main` slows a real program.

use std::time::Duration;

use anyhow::Result;

use super::{Suite, build_workloads, on_two_cores, slower};
use crate::bench::Bench;
use crate::interleave::{Runs, joined, slices};
use crate::process::Program;
use crate::table::{Row, Target};

pub const SUITE: Suite = Suite {
    name: "slowdown",
    about: "real programs under `cpu,mem`",
    seconds: 225,
    build: |bench| {
        build_workloads(bench)?;
        bench.build_layouts("peers", "plain")?;
        bench.build_layouts("ours", "ours-main")
    },
    run,
};

/// Long enough that stopping and waking the profiler's threads costs little beside it.
const SLICE: Duration = Duration::from_millis(40);

fn run(bench: &Bench) -> Result<Vec<Row>> {
    let cases = [
        ("`syn` and `prettyplease`", "format", 1800),
        ("`regex`", "search", 28_000),
    ];
    let rows = on_two_cores(bench, &cases, |&(name, work, passes), core| {
        measure(bench, name, work, passes, core)
    })?;
    Ok(rows.into_iter().flatten().collect())
}

fn measure(bench: &Bench, name: &str, work: &str, passes: u32, core: usize) -> Result<Vec<Row>> {
    let working = |program: Program| {
        program
            .with("work", work)
            .with("passes", passes)
            .on(&[core])
    };
    let ours = |spec| working(bench.built("ours-main")).env("PROFILED", spec);
    let pairs = bench.count(30, 2);
    let programs = [
        ours("off"),
        ours("off"),
        ours("off").with("threaded", "on"),
        ours("cpu,mem,quiet"),
    ];
    let [idle, again, threaded, us] = slices(pairs, SLICE, &programs)?;
    let [plain, linked] = joined(bench.layouts(), |layout| {
        let [plain, ours] = ["plain", "ours-main"].map(|it| working(bench.laid_out(it, layout)));
        slices(1, SLICE, &[plain, ours.env("PROFILED", "off")])
    })?;

    let over = |runs: &Runs, base: &Runs, figure| runs.of(figure).percent_over(base.of(figure));
    let row = |what: &str, figure| Row::new(format!("{name}: {what}"), "%", figure);
    let seconds = idle.of("cpu_s").median().value;
    Ok(vec![
        row(
            &format!("a whole run of {seconds:.1} s, over `PROFILED=off`, {pairs} pairs"),
            over(&us, &idle, "cpu_s").median(),
        )
        .target(Target::AtMost(1.0)),
        row("the same without start and stop", slower(&us, &idle)).target(Target::AtMost(1.0)),
        row(
            "the floor: no profiler, but a second thread has run",
            over(&threaded, &idle, "cpu_s").median(),
        ),
        row("A/A control", over(&again, &idle, "cpu_s").median()),
        row(
            "`PROFILED=off` over a build without `profiled`, across layouts",
            over(&linked, &plain, "cpu_s").mean(),
        )
        .target(Target::Unmeasurable),
    ])
}
