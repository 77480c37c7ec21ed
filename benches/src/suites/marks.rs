//! What a mark adds to a call.

use std::fs::{self, File};
use std::io::Write;
use std::time::Instant;

use anyhow::Result;

use super::{Suite, added_ns, build_workloads, off, ours, threads_name};
use crate::bench::Bench;
use crate::interleave::{Runs, rounds, turns};
use crate::process::Program;
use crate::recorded;
use crate::stats::{Estimate, Series};
use crate::table::{Row, Target};

pub const SUITE: Suite = Suite {
    name: "marks",
    about: "added to a marked call",
    seconds: 55,
    build: build_workloads,
    run,
};

/// A peer counts as delivering its events if its output holds this share of the calls, in percent.
const DELIVERS: f64 = 99.0;

#[derive(Clone, Copy)]
struct Case {
    style: &'static str,
    threads: usize,
}

impl Case {
    /// `calls` calls on each thread, each turn.
    fn of(self, program: Program, calls: usize) -> Program {
        program
            .with("work", "calls")
            .with("style", self.style)
            .with("threads", self.threads)
            .with("ops", calls)
    }

    fn row(self, name: &str, unit: &'static str, figure: Estimate) -> Row {
        Row::new(
            format!("{}, {}: {name}", self.style, threads_name(self.threads)),
            unit,
            figure,
        )
    }
}

fn run(bench: &Bench) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for style in ["sync", "async"] {
        for threads in [1, 2] {
            let case = Case { style, threads };
            rows.extend(near_the_floor(bench, case)?);
            rows.extend(beside_peers(bench, case)?);
            rows.extend(with_collectors(bench, case)?);
        }
    }
    rows.extend(long_trace(bench)?);
    Ok(rows)
}

fn near_the_floor(bench: &Bench, case: Case) -> Result<Vec<Row>> {
    let count = bench.count(7, 1);
    let programs = [
        bench.built("plain"),
        off(bench.built("ours")),
        off(bench.built("with-tracing")),
    ];
    let [plain, idle, disabled] = turns(
        count,
        25,
        &programs.map(|program| case.of(program, 1_000_000)),
    )?;
    let (idle, disabled) = (
        added_ns(&idle, &plain).median(),
        added_ns(&disabled, &plain).median(),
    );

    let programs = [
        bench.built("plain"),
        ours(bench, "time,exact"),
        bench.built("two-clock-reads"),
    ];
    let [plain, exact, clocks] = turns(
        count,
        25,
        &programs.map(|program| case.of(program, 100_000)),
    )?;
    Ok(vec![
        case.row("nothing recording", "ns", idle)
            .target(Target::AtMost(1.0)),
        case.row("nothing recording", "ns", idle)
            .beside("disabled tracing span", disabled)
            .target(Target::Ratio(1.0)),
        case.row("`time,exact`", "ns", added_ns(&exact, &plain).median())
            .beside("two clock reads", added_ns(&clocks, &plain).median())
            .target(Target::Ratio(1.4)),
    ])
}

/// One unbroken burst of calls a process, so that no writer catches up in a pause.
fn beside_peers(bench: &Bench, case: Case) -> Result<Vec<Row>> {
    let hotpath = |timed: f64| {
        bench
            .built("with-hotpath")
            .env("HOTPATH_METRICS_SERVER_OFF", true)
            .env("HOTPATH_DRAIN_INTERVAL_MS", 1)
            .with("timed", timed)
    };
    // The slow and hungry peers make fewer calls.
    let entrants = [
        ("unmarked", bench.built("plain"), 8_000_000),
        (
            "time",
            ours(bench, "time:time.json").inspect(recorded::timed_calls),
            8_000_000,
        ),
        ("trace", tracing_us(bench), 4_000_000),
        ("tracy-client", bench.built("with-tracy"), 2_000_000),
        ("puffin", bench.built("with-puffin"), 2_000_000),
        ("fastrace", bench.built("with-fastrace"), 500_000),
        ("tracing-chrome", bench.built("with-tracing"), 50_000),
        ("hotpath", hotpath(1.0), 1_000_000),
        ("hotpath timing 1 in 64", hotpath(1.0 / 64.0), 1_000_000),
    ];
    let programs = entrants
        .each_ref()
        .map(|(_, program, calls)| case.of(program.clone(), *calls));
    let runs = rounds(bench.count(6, 1), &programs)?;
    let unmarked = runs[0].of("cpu_ns").median().value;
    let costs: Vec<Cost> = (entrants.iter().zip(&runs).skip(1))
        .map(|((name, _, calls), runs)| Cost::new(name, runs, calls * case.threads, unmarked))
        .collect();
    let (time, trace, peers) = (&costs[0], &costs[1], &costs[2..]);
    let (tracy, timelines) = (&peers[0], &peers[..4]);

    let beside =
        |row: Row, peers: &mut dyn Iterator<Item = &Cost>, figure: fn(&Cost) -> Estimate| {
            peers.fold(row, |row, peer| row.beside(peer.name, figure(peer)))
        };
    let mut delivering = timelines
        .iter()
        .filter(|peer| peer.delivered.value >= DELIVERS);
    Ok(vec![
        beside(
            case.row("`time`", "ns", time.caller),
            &mut peers.iter(),
            |cost| cost.caller,
        )
        .target(Target::Ratio(0.25)),
        case.row("`trace`, to the caller", "ns", trace.caller)
            .beside(tracy.name, tracy.caller)
            .target(Target::Ratio(0.5)),
        beside(
            case.row(
                "`trace`, process CPU with the file written",
                "ns",
                trace.process,
            ),
            &mut delivering,
            |cost| cost.process,
        )
        .target(Target::Ratio(0.5)),
        beside(
            case.row("calls in the output of `trace`", "%", trace.delivered),
            &mut peers.iter(),
            |cost| cost.delivered,
        ),
        case.row("calls in the output of `time`", "%", time.delivered),
    ])
}

/// What one profiler adds to a call, in nanoseconds, and the percentage of the calls in its output.
struct Cost {
    name: &'static str,
    caller: Estimate,
    process: Estimate,
    delivered: Estimate,
}

impl Cost {
    fn new(name: &'static str, runs: &Runs, calls: usize, unmarked_ns: f64) -> Self {
        Self {
            name,
            // Wall time, so that a caller who is made to wait for a writer pays for it.
            caller: (runs.of("wall_ns") - unmarked_ns).median(),
            // For each call in the output, so that dropping events gains nothing.
            process: (runs.of("work_and_stop_cpu_ns") / runs.of("delivered") - unmarked_ns)
                .median(),
            delivered: (runs.of("delivered") / calls as f64 * 100.0)
                .mean()
                .value
                .into(),
        }
    }
}

fn with_collectors(bench: &Bench, case: Case) -> Result<Vec<Row>> {
    const CALLS: usize = 10_000_000;
    let collecting = off(bench.built("ours"))
        .with("work", "collecting-calls")
        .inspect(recorded::profiles);
    let programs =
        [bench.built("plain"), collecting].map(|program| case.of(program, CALLS / case.threads));
    let [plain, us] = rounds(bench.count(6, 1), &programs)?;
    let added = (us.of("cpu_s") - plain.of("cpu_s")) * 1e9 / CALLS as f64;
    Ok(vec![
        case.row(
            "`cpu,mem` on a function called 10 million times",
            "ns",
            added.median(),
        )
        .target(Target::AtMost(50.0)),
        case.row("files that it writes", "", us.of("profiles").max().into())
            .target(Target::AtMost(2.0)),
    ])
}

fn long_trace(bench: &Bench) -> Result<Vec<Row>> {
    let calls = bench.count(50_000_000, 5_000_000);
    let programs = [off(bench.built("ours")), tracing_us(bench)];
    let [idle, us] = rounds(
        1,
        &programs.map(|program| {
            Case {
                style: "sync",
                threads: 1,
            }
            .of(program, calls)
        }),
    )?;
    let row = |name, unit, figure: Estimate, limit| {
        Row::new(
            format!("`trace` of {} million calls: {name}", calls / 1_000_000),
            unit,
            figure,
        )
        .target(Target::AtMost(limit))
    };
    let uncounted = calls as f64 - (us.of("delivered") + us.of("lost")).max();
    Ok(vec![
        row(
            "peak memory added",
            "MB",
            (us.of("high_water_mb") - idle.of("high_water_mb")).median(),
            64.0,
        ),
        row(
            "a slice on disk",
            "bytes",
            (us.of("file_bytes") / us.of("delivered")).median(),
            32.0,
        ),
        Row::new(
            "the floor of a slice: two clock reads, and this to write its bytes",
            "ns",
            writing_ns(bench, (us.of("file_bytes") / us.of("delivered")).max())?,
        ),
        row(
            "neither in the file nor counted as lost",
            "calls",
            uncounted.max(0.0).into(),
            0.0,
        ),
    ])
}

/// What it takes to put so many more bytes into a file, written in large pieces.
fn writing_ns(bench: &Bench, bytes: f64) -> Result<Estimate> {
    let (path, piece) = (bench.scratch().join("floor"), vec![1; 256 << 10]);
    let round = |_| -> Result<f64> {
        let (began, mut file) = (Instant::now(), File::create(&path)?);
        (0..400).try_for_each(|_| file.write_all(&piece))?;
        let ns_a_byte = began.elapsed().as_nanos() as f64 / (400 * piece.len()) as f64;
        fs::remove_file(&path)?;
        Ok(ns_a_byte * bytes)
    };
    Ok((0..bench.count(7, 1))
        .map(round)
        .collect::<Result<Series>>()?
        .median())
}

/// With a cap that no run here reaches, so that the file holds every slice.
fn tracing_us(bench: &Bench) -> Program {
    ours(bench, "trace:run.trace,max_size=8GiB").inspect(recorded::traced_calls)
}
