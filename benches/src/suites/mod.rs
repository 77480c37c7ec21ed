//! The suites. A new one is a file here and a line in [`SUITES`].

mod build;
mod command;
mod cpu;
mod heap;
mod http;
mod json;
mod labels;
mod libraries;
mod marks;
mod service;
mod short;
mod sizes;
mod slowdown;
mod start_stop;
mod symbols;
mod waits;

use std::thread;
use std::time::Duration;

use anyhow::Result;

use crate::bench::Bench;
use crate::interleave::Runs;
use crate::process::Program;
use crate::stats::{Estimate, Series};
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
    json::SUITE,
    libraries::SUITE,
    marks::SUITE,
    labels::SUITE,
    waits::SUITE,
    service::SUITE,
    short::SUITE,
    sizes::SUITE,
    http::SUITE,
    symbols::SUITE,
    command::SUITE,
    build::SUITE,
];

/// For programs that run for under a second, which need many slices each.
const SHORT_SLICE: Duration = Duration::from_millis(15);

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

/// The workloads on jemalloc, under its own profiler.
fn jemalloc_pprof(bench: &Bench) -> Program {
    jemalloc_profiling(bench.built("with-jemalloc"))
}

/// Turns on jemalloc's profiler, at the rate that `jemalloc_pprof` advises, which is our default too.
fn jemalloc_profiling(program: Program) -> Program {
    program.env(
        "_RJEM_MALLOC_CONF",
        "prof:true,prof_active:true,lg_prof_sample:19",
    )
}

/// Measures two cases at a time, each on a core of its own. The results are in the cases' order.
fn on_two_cores<C: Sync, R: Send>(
    bench: &Bench,
    cases: &[C],
    measure: impl Fn(&C, usize) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (first, second) = cases.split_at(cases.len() / 2);
    let each = |cases: &[C], core| -> Result<Vec<R>> {
        cases.iter().map(|case| measure(case, core)).collect()
    };
    thread::scope(|scope| {
        let others = scope.spawn(|| each(second, bench.cores()[1]));
        let mut results = each(first, bench.cores()[0])?;
        results.extend(others.join().expect("measuring does not panic")?);
        Ok(results)
    })
}

/// By how many percent the whole process's CPU time between start and stop exceeds that of `base`.
fn slower(runs: &Runs, base: &Runs) -> Estimate {
    let cpu = |runs: &Runs| runs.of("work_cpu_ns");
    cpu(runs).percent_over(cpu(base)).median()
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
