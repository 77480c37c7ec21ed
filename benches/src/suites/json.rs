//! A program that has one thread and allocates all the time, which a second thread alone would slow.

use anyhow::Result;

use super::{SHORT_SLICE, Suite, build_workloads, off, on_two_cores, slower};
use crate::bench::Bench;
use crate::interleave::slices;
use crate::process::Program;
use crate::table::{Row, Target};

pub const SUITE: Suite = Suite {
    name: "json",
    about: "parsing JSON on one thread",
    seconds: 70,
    build: build_workloads,
    run: |bench| {
        on_two_cores(bench, &[10, 200, 2000, 20_000], |rows, core| {
            measure(bench, *rows, core)
        })
        .map(|rows| rows.into_iter().flatten().collect())
    },
};

/// How many rows each run parses, whatever the size of a document.
const ROWS_A_RUN: usize = 600_000;

fn measure(bench: &Bench, rows: usize, core: usize) -> Result<[Row; 4]> {
    let working = |program: Program| {
        program
            .with("work", "json")
            .with("rows", rows)
            .with("passes", ROWS_A_RUN / rows)
            .on(&[core])
    };
    let ours = |spec| bench.built("ours-main").env("PROFILED", spec);
    let pprof = bench.built("with-pprof").with("hz", 250);
    let programs = [
        ours("off"),
        ours("off"),
        ours("cpu,quiet"),
        ours("cpu,mem,quiet"),
        off(pprof.clone()),
        pprof,
    ];
    let [idle, again, cpu, cpu_and_mem, pprof_idle, pprof] =
        slices(bench.count(14, 1), SHORT_SLICE, &programs.map(working))?;

    let row = |what, runs| Row::new(format!("{rows} rows: {what}"), "%", slower(runs, &idle));
    Ok([
        row("`cpu`", &cpu).target(Target::AtMost(1.0)),
        row("`cpu`", &cpu)
            .beside("pprof", slower(&pprof, &pprof_idle))
            .target(Target::Ratio(1.0)),
        row("`cpu,mem`", &cpu_and_mem).target(Target::AtMost(3.0)),
        row("A/A control", &again),
    ])
}
