//! The suites. A new one is a file here and a line in [`SUITES`].

mod build;
mod command;
mod cpu;
mod heap;
mod http;
mod marks;
mod service;
mod short;
mod sizes;
mod slowdown;
mod start_stop;
mod symbols;
mod waits;

use anyhow::Result;

use crate::bench::Bench;
use crate::interleave::Runs;
use crate::process::Program;
use crate::stats::Series;
use crate::table::{Row, Target};

pub struct Suite {
    pub name: &'static str,
    pub about: &'static str,
    /// How long a full run takes on two cores.
    pub seconds: u32,
    /// Builds what `run` needs. Every chosen suite is built before any is run.
    pub build: fn(&Bench) -> Result<()>,
    pub run: fn(&Bench) -> Result<Vec<Row>>,
}

pub const SUITES: &[Suite] = &[
    cpu::SUITE,
    start_stop::SUITE,
    heap::SUITE,
    slowdown::SUITE,
    marks::SUITE,
    waits::SUITE,
    service::SUITE,
    short::SUITE,
    sizes::SUITE,
    http::SUITE,
    symbols::SUITE,
    command::SUITE,
    build::SUITE,
];

/// Builds the workloads under `profiled` and under its peers.
fn build_workloads(bench: &Bench) -> Result<()> {
    bench.build(&["peers", "ours"])
}

/// Builds the `profiled` command.
fn build_command(bench: &Bench) -> Result<()> {
    let manifest = ["--manifest-path", "../Cargo.toml"];
    bench.cargo(
        &[
            &["build", "--release", "--package", "profiled-cli"][..],
            &manifest,
        ]
        .concat(),
    )
}

/// The workloads under `profiled::start(spec)`, with no summary.
fn ours(bench: &Bench, spec: &str) -> Program {
    bench.built("ours").with("spec", format!("{spec},quiet"))
}

/// The same program, with its profiler never started.
fn off(program: Program) -> Program {
    program.with("profiler", "off")
}

/// The workloads on jemalloc, under its own profiler at the rate that `jemalloc_pprof` advises, which is our default too.
fn jemalloc_pprof(bench: &Bench) -> Program {
    bench.built("with-jemalloc").env(
        "_RJEM_MALLOC_CONF",
        "prof:true,prof_active:true,lg_prof_sample:19",
    )
}

/// Nanoseconds of the whole process's CPU that an operation of a program taking turns costs more than one of `base`.
fn added_ns(runs: &Runs, base: &Runs) -> Series {
    let cost = |runs: &Runs| runs.of("cpu_ns") + runs.of("background_ns");
    cost(runs) - cost(base)
}

/// A row for ten times the size, which may take a little over ten times as long.
fn tenfold(name: String, small: Series, large: Series) -> Row {
    Row::new(name, "ms", large.median())
        .beside("at a tenth of the size", small.median())
        .target(Target::Ratio(12.0))
}

fn threads_name(threads: usize) -> String {
    format!("{threads} thread{}", if threads == 1 { "" } else { "s" })
}
