//! What recording adds to a program that runs for 5 ms, where start and stop are the whole cost.

use anyhow::Result;

use super::{Suite, build_workloads};
use crate::bench::{Bench, target};
use crate::interleave::rounds;
use crate::process::Program;
use crate::table::{Row, Target};

pub const SUITE: Suite = Suite {
    name: "short",
    about: "added to a program that runs for 5 ms",
    seconds: 30,
    build: |bench| {
        build_workloads(bench)?;
        let debug = ["build", "--package", "ours", "--no-default-features"];
        bench.cargo(&[&debug[..], &["--bin", "ours-main"]].concat())
    },
    run,
};

/// Every kind, and every format.
const SPECS: [&str; 17] = [
    "cpu",
    "cpu:a.folded",
    "cpu:a.txt",
    "cpu:a.svg",
    "cpu:a.html",
    "mem",
    "lock",
    "block",
    "wall",
    "threads",
    "time:a.json",
    "trace",
    "trace:a.json",
    "memstats:a.jsonl",
    "report",
    "web:0",
    "all",
];

fn run(bench: &Bench) -> Result<Vec<Row>> {
    let added = |name: &str, program: Program, passes: u32| -> Result<Row> {
        let program = program
            .with("work", "format")
            .with("passes", passes)
            .silent();
        let idle = program.clone().env("PROFILED", "off");
        let [idle, us] = rounds(bench.count(21, 2), &[idle, program])?;
        let added = (us.of("wall_s") - idle.of("wall_s")) * 1e3;
        let alone = (idle.of("wall_s") * 1e3).median().value;
        let name = format!("{name}, to {alone:.0} ms");
        Ok(Row::new(name, "ms", added.median()))
    };
    let from_environment = |spec| bench.built("ours-main").env("PROFILED", spec);

    let mut rows = Vec::new();
    for (way, program) in [
        ("the attribute", bench.built("ours-main")),
        ("`profile!`", bench.built("ours-block")),
        ("`start`", bench.built("ours").with("spec", "cpu,mem")),
        ("`PROFILED`", from_environment("cpu,mem")),
    ] {
        let row = added(&format!("`cpu,mem` by {way}"), program, 4)?;
        rows.push(row.target(Target::AtMost(15.0)));
    }
    for spec in SPECS {
        rows.push(added(&format!("`{spec}`"), from_environment(spec), 4)?);
    }
    for (spec, passes) in [("cpu,mem", 1), ("all", 1), ("cpu,mem", 50)] {
        let debug = bench.program(target().join("debug/ours-main"));
        let name = format!("`{spec}` in a debug build");
        rows.push(added(&name, debug.env("PROFILED", spec), passes)?);
    }
    Ok(rows)
}
