//! What depending on `profiled` does to a build.

use std::fs;

use anyhow::{Context, Result};
use object::{Object, ObjectSection};

use super::Suite;
use crate::bench::{Bench, target};
use crate::interleave::{in_rotation, rounds};
use crate::table::{Row, Target};

pub const SUITE: Suite = Suite {
    name: "build",
    about: "build times, and the code without `record`",
    seconds: 125,
    build: |bench| {
        bench.cargo(&["fetch"])?;
        bench.cargo(&["build", "--package", "many-marks", "--features", "record"])?;
        bench.build(&["many-marks"])
    },
    run: |bench| {
        Ok([
            clean_build(bench)?,
            vec![marks_in_debug(bench)?, unrecorded_code(bench)?],
        ]
        .into_iter()
        .flatten()
        .collect())
    },
};

/// How many functions `many-marks` has.
const MARKS: f64 = 1000.0;

fn clean_build(bench: &Bench) -> Result<Vec<Row>> {
    // Each process has an empty directory of its own, so a relative target directory is always clean.
    let hello = |package| {
        bench.timed_cargo(&[
            "build",
            "--release",
            "--package",
            package,
            "--target-dir",
            "clean",
        ])
    };
    let [ours, pprof] = rounds(
        bench.count(3, 1),
        &[hello("hello-profiled"), hello("hello-pprof")],
    )?;
    let row = |name, figure| {
        Row::new(name, "s", ours.of(figure).median()).beside("pprof", pprof.of(figure).median())
    };
    Ok(vec![
        row("clean release build of a hello-world", "wall_s").target(Target::Ratio(1.0)),
        row("its CPU time", "cpu_s"),
    ])
}

fn marks_in_debug(bench: &Bench) -> Result<Row> {
    let [plain, marked] = in_rotation(bench.count(6, 1), |index| {
        bench
            .timed_cargo(&["rustc", "--package", "many-marks", "--features", "record"])
            .args([
                "--config",
                "profile.dev.package.many-marks.incremental=false",
            ])
            .args(["--", "--cfg", ["unmarked", "marked"][index]])
            .env("MANY_MARKS_BUILD", fastrand::u64(..))
            .run()
    })?;
    let each = (marked.of("wall_s") - plain.of("wall_s")) * 1e3 / MARKS;
    Ok(Row::new(
        "added to a debug build by each of 1,000 marks",
        "ms",
        each.median(),
    )
    .target(Target::AtMost(0.5)))
}

fn unrecorded_code(bench: &Bench) -> Result<Row> {
    let code = |cfg| -> Result<Vec<u8>> {
        bench
            .timed_cargo(&[
                "rustc",
                "--release",
                "--package",
                "many-marks",
                "--",
                "--cfg",
                cfg,
            ])
            .run()?;
        let binary = fs::read(target().join("release/many-marks"))?;
        let elf = object::File::parse(&*binary)?;
        Ok(elf
            .section_by_name(".text")
            .context("many-marks has no .text")?
            .data()?
            .into())
    };
    let (plain, marked) = (code("unmarked")?, code("marked")?);
    let differing = plain.iter().zip(&marked).filter(|(a, b)| a != b).count()
        + plain.len().abs_diff(marked.len());
    let name = "machine code that 1,000 marks change without `record`";
    Ok(Row::new(name, "bytes", differing as f64).target(Target::AtMost(0.0)))
}
