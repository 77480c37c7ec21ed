//! What continuous profiling costs a tokio HTTP service under `wrk`, on loopback.

use std::fs;
use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::process::Signal;

use super::{Suite, build_workloads, jemalloc_pprof, off};
use crate::bench::Bench;
use crate::interleave::{Runs, in_rotation, joined};
use crate::process::{Figures, Process, Program};
use crate::stats::Series;
use crate::table::{Row, Target};

pub const SUITE: Suite = Suite {
    name: "service",
    about: "a tokio HTTP service under `wrk`",
    seconds: 610,
    build: |bench| {
        build_workloads(bench)?;
        bench.build_layouts("peers", "with-jemalloc")?;
        bench.build_layouts("ours", "ours-env")
    },
    run,
};

/// `wrk` notices an interrupt at its next tenth of a second, so this makes turns of 0.2 s.
const INTERRUPT_AFTER: Duration = Duration::from_millis(150);

const WRK_REPORT: &str = r#"
function done(summary, latency)
  local errors = 0
  for _, count in pairs(summary.errors) do errors = errors + count end
  io.write(string.format("requests=%d us=%d p99_us=%d errors=%d\n",
    summary.requests, summary.duration, latency:percentile(99), errors))
end
"#;

const SERVERS: usize = 5;

fn run(bench: &Bench) -> Result<Vec<Row>> {
    // A server is stopped outside its turns while the clock runs on, so these are 10 s and 5 s of serving.
    let (period, checkpoint) = (10 * SERVERS, 5 * SERVERS);
    let spec = format!("cpu,mem,lock,block,every={period}s,checkpoint={checkpoint}s,quiet");
    let (server_core, wrk_core) = (&bench.cores()[..1], &bench.cores()[1..2]);
    let serving = |program: Program| program.with("work", "service").on(server_core);

    let script = bench.scratch().join("report.lua");
    fs::write(&script, WRK_REPORT)?;
    let wrk = bench
        .program("wrk")
        .args(["--threads=1", "--connections=16", "--duration=1s"])
        .args([Path::new("--script"), &script])
        .on(wrk_core);
    let programs: [Program; SERVERS] = [
        off(bench.built("with-jemalloc")),
        off(bench.built("with-jemalloc")),
        bench.built("ours-env"),
        bench.built("ours-env").env("PROFILED", spec),
        jemalloc_pprof(bench).with("hz", 250).with("period", period),
    ];
    let programs = programs.map(serving);
    // Two processes of one program can differ by several points for life, so each round starts its own,
    // and lasts until a period has been written.
    let (rounds, turns) = (bench.layouts(), bench.count(55, 3));
    let [base, again, unset, us, peers] = joined(rounds, |_| serve(&programs, &wrk, turns))?;
    let [without, linked] = joined(rounds, |layout| {
        let programs = ["with-jemalloc", "ours-env"].map(|it| off(bench.laid_out(it, layout)));
        serve(&programs.map(serving), &wrk, bench.count(11, 3))
    })?;

    let compared = |name: &str, change: &dyn Fn(&Runs, &Runs) -> Series, limit| {
        let row =
            |what: &str, figure: Series| Row::new(format!("{name}: {what}"), "%", figure.mean());
        let in_all = || {
            let figure = change(&us, &unset) + change(&linked, &without);
            row("`cpu,mem,lock,block,every=10s`", figure)
        };
        [
            in_all().target(Target::AtMost(limit)),
            in_all()
                .beside("pprof with jemalloc_pprof", change(&peers, &base).mean())
                .target(Target::Ratio(0.5)),
            row("of that, to recording", change(&us, &unset)),
            row(
                "and with `PROFILED` unset, across layouts",
                change(&linked, &without),
            )
            .target(Target::Unmeasurable),
            row("A/A control", change(&again, &base)),
        ]
    };
    let lost = |runs: &Runs, base: &Runs| runs.of("rate").percent_over(base.of("rate")) * -1.0;
    let later = |runs: &Runs, base: &Runs| runs.of("p99_us").percent_over(base.of("p99_us"));
    let mut rows = vec![Row::new(
        format!("unprofiled, over {} turns", rounds * turns),
        "requests/s",
        base.of("rate").median(),
    )];
    rows.extend(compared("throughput lost", &lost, 2.0));
    rows.extend(compared("added to p99", &later, 5.0));
    let threads = (unset.of("threads") - base.of("threads")).max();
    rows.push(Row::new("`PROFILED` unset: threads added", "", threads).target(Target::AtMost(0.0)));
    Ok(rows)
}

/// One round, in which each server is loaded for `turns`. Its `rate` is a mean, since files are written
/// in only a few of the turns, and its `p99_us` is the median turn's.
fn serve<const N: usize>(
    programs: &[Program; N],
    wrk: &Program,
    turns: usize,
) -> Result<[Runs; N]> {
    let servers = programs
        .iter()
        .map(|program| Server::start(program, wrk))
        .collect::<Result<Vec<_>>>()?;
    let load = |turns| in_rotation::<N>(turns, |index| servers[index].load());
    load(1)?; // Warms them up.
    let mut round = load(turns)?;
    for (turns, server) in round.iter_mut().zip(servers) {
        let rate = turns.of("requests") / turns.of("us") * 1e6;
        *turns = Runs(vec![Figures::from([
            ("rate".into(), rate.mean().value),
            ("p99_us".into(), turns.of("p99_us").median().value),
            ("threads".into(), server.finish()?),
        ])]);
    }
    Ok(round)
}

/// A server that runs only while it is under load, so that its background work slows no other.
struct Server<'a> {
    process: Process<'a>,
    wrk: Program,
}

impl<'a> Server<'a> {
    fn start(program: &'a Program, wrk: &Program) -> Result<Self> {
        let mut process = program.start()?;
        let port = process.read()?["port"];
        process.signal(Signal::STOP)?;
        Ok(Self {
            process,
            wrk: wrk.clone().args([format!("http://127.0.0.1:{port}/")]),
        })
    }

    fn load(&self) -> Result<Figures> {
        self.process.signal(Signal::CONT)?;
        let wrk = self.wrk.start().context("this suite needs wrk on PATH")?;
        thread::sleep(INTERRUPT_AFTER);
        wrk.signal(Signal::INT)?;
        let figures = wrk.finish()?;
        self.process.signal(Signal::STOP)?;
        ensure!(
            figures["errors"] == 0.0 && figures["requests"] > 0.0,
            "{} saw failures: {figures:?}",
            self.wrk
        );
        Ok(figures)
    }

    /// Ends the server, and returns how many threads it had.
    fn finish(self) -> Result<f64> {
        self.process.signal(Signal::CONT)?;
        Ok(self.process.finish()?["threads"])
    }
}
