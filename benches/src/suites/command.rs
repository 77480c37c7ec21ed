//! The `profiled` command beside Go's `pprof` and `inferno`.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;

use super::{Suite, build_command};
use crate::bench::Bench;
use crate::interleave::rounds;
use crate::process::Program;
use crate::table::{Row, Target};

pub const SUITE: Suite = Suite {
    name: "command",
    about: "the `profiled` command",
    seconds: 30,
    build: |bench| {
        build_command(bench)?;
        bench.build(&["inferno-flame"])
    },
    run: |bench| {
        let mut rows = compare(bench, 1_000, "a thousand", bench.count(60, 2))?;
        rows.extend(compare(bench, 1_000_000, "a million", bench.count(2, 1))?);
        Ok(rows)
    },
};

const FUNCTIONS: usize = 5000;
/// Each function calls four, so this many levels tell a million stacks apart.
const LEVELS: usize = 10;

fn compare(bench: &Bench, stacks: usize, size: &str, count: usize) -> Result<Vec<Row>> {
    let [folded, whole, even, odd] = ["stacks.folded", "whole.pprof", "even.pprof", "odd.pprof"]
        .map(|name| bench.scratch().join(name));
    let ours = |command| bench.built("profiled").args([command]).silent();
    let go = |flags: [&str; 2]| {
        bench
            .program("pprof")
            .args(["-symbolize=none"])
            .args(flags)
            .silent()
    };
    for (file, first, step) in [(&even, 0, 2), (&odd, 1, 2), (&whole, 0, 1)] {
        write_folded(&folded, stacks, (first..stacks).step_by(step))?;
        ours("merge").args([&folded, Path::new("-o"), file]).run()?;
    }

    let mut rows = Vec::new();
    let mut measure = |command: &str,
                       peer: &str,
                       programs: [Program; 2],
                       time: f64,
                       memory: Option<f64>|
     -> Result<()> {
        let [ours, theirs] = rounds(count, &programs)?;
        for (what, unit, figure, scale, ratio) in [
            ("time", "ms", "wall_s", 1e3, Some(time)),
            ("memory", "MB", "peak_bytes", 1e-6, memory),
        ] {
            let [ours, theirs] = [&ours, &theirs].map(|runs| (runs.of(figure) * scale).median());
            let row = Row::new(format!("`{command}`, {size} stacks: {what}"), unit, ours)
                .beside(peer, theirs);
            rows.push(match ratio {
                Some(ratio) => row.target(Target::Ratio(ratio)),
                None => row,
            });
        }
        Ok(())
    };
    let top = [
        ours("top").args(["-n", "0"]),
        go(["-top", "-nodefraction=0"]),
    ];
    measure(
        "top",
        "Go's pprof",
        top.map(|program| program.args([&whole])),
        1.0 / 3.0,
        Some(0.5),
    )?;
    let merge = [
        ours("merge").args(["-o", "sum.pprof"]),
        go(["-proto", "-output=sum.pprof"]),
    ];
    measure(
        "merge",
        "Go's pprof",
        merge.map(|program| program.args([&even, &odd])),
        1.0 / 3.0,
        Some(0.5),
    )?;
    let flame = [ours("flame"), bench.built("inferno-flame").silent()];
    measure(
        "flame",
        "inferno",
        flame.map(|program| program.args([&folded])),
        0.5,
        None,
    )?;
    let others = [
        ours("report").args([&whole, Path::new("-o"), Path::new("report.html")]),
        ours("diff").args([&even, &odd]),
    ];
    for (command, runs) in ["report", "diff"].iter().zip(rounds(count, &others)?) {
        let time = (runs.of("wall_s") * 1e3).median();
        rows.push(Row::new(
            format!("`{command}`, {size} stacks: time"),
            "ms",
            time,
        ));
    }
    fs::remove_file(folded)?;
    Ok(rows)
}

/// Writes the `chosen` ones of `stacks` distinct stacks, sorted as a collapser leaves them.
fn write_folded(path: &Path, stacks: usize, chosen: impl Iterator<Item = usize>) -> Result<()> {
    let names: Vec<String> = (0..FUNCTIONS)
        .map(|n| format!("app::Type{n:04}::method"))
        .collect();
    let mut out = BufWriter::new(File::create(path)?);
    for number in chosen {
        let mut random = fastrand::Rng::with_seed(number as u64);
        let route = number * (1 << (2 * LEVELS)) / stacks;
        let mut function = 0;
        out.write_all(b"app::main")?;
        for level in 1..=LEVELS + random.usize(1..10) {
            let callee = LEVELS
                .checked_sub(level)
                .map_or(random.usize(..4), |left| route >> (2 * left) & 3);
            function = (function * 31 + 7) % (FUNCTIONS / 4) * 4 + callee;
            write!(out, ";{}", names[function])?;
        }
        // Most stacks are rare, and a few are hot.
        writeln!(out, " {}", 1000 / random.u32(1..=1000))?;
    }
    Ok(out.flush()?)
}
