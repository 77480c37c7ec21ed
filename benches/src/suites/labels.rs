//! What a label adds to a call, and the `tracing` layer to a span.

use anyhow::Result;

use super::{Suite, added_ns, build_workloads, off, threads_name};
use crate::bench::Bench;
use crate::interleave::turns;
use crate::process::Program;
use crate::table::{Row, Target};

pub const SUITE: Suite = Suite {
    name: "labels",
    about: "added by a label, and to a span",
    seconds: 15,
    build: build_workloads,
    run,
};

fn run(bench: &Bench) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for threads in [1, 2] {
        rows.extend(labels(bench, "`label!`", "sync", threads)?);
        rows.extend(labels(bench, "`labeled`", "async", threads)?);
        rows.extend(spans(bench, threads)?);
    }
    Ok(rows)
}

fn ours(bench: &Bench, kinds: &str) -> Program {
    let spec = format!("{kinds},checkpoint=off,quiet");
    bench.built("ours-labels").with("spec", spec)
}

fn labels(bench: &Bench, name: &str, style: &str, threads: usize) -> Result<[Row; 2]> {
    let calling = |program: Program| {
        program
            .with("work", "calls")
            .with("style", style)
            .with("threads", threads)
            .with("ops", 300_000)
    };
    let us = ours(bench, "cpu,mem");
    let programs = [bench.built("plain"), off(us.clone()), us].map(calling);
    let [plain, idle, recording] = turns(bench.count(7, 1), 25, &programs)?;
    let row = |what, runs, limit| {
        let name = format!("{name}, {}: {what}", threads_name(threads));
        Row::new(name, "ns", added_ns(runs, &plain).median()).target(Target::AtMost(limit))
    };
    Ok([
        row("nothing recording", &idle, 1.0),
        row("`cpu,mem`", &recording, 10.0),
    ])
}

fn spans(bench: &Bench, threads: usize) -> Result<[Row; 3]> {
    let us = ours(bench, "time")
        .with("work", "spans")
        .with("threads", threads)
        .with("ops", 20_000);
    let layered = us.clone().with("layer", "on");
    let programs = [off(us.clone()), off(us), off(layered.clone()), layered];
    let [bare, again, idle, recording] = turns(bench.count(7, 1), 25, &programs)?;
    let row = |what, runs| {
        let name = format!(
            "a span, over an empty layer, {}: {what}",
            threads_name(threads)
        );
        Row::new(name, "ns", added_ns(runs, &bare).median())
    };
    Ok([
        row("nothing recording", &idle).target(Target::AtMost(40.0)),
        row("`time`", &recording).target(Target::AtMost(40.0)),
        row("A/A control", &again),
    ])
}
