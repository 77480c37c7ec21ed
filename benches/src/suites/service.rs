//! What continuous profiling costs a tokio HTTP service under `wrk`, on loopback.

use std::fs;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::process::Signal;

use super::{Suite, build_workloads, jemalloc_pprof, off};
use crate::bench::Bench;
use crate::interleave::{Runs, in_rotation};
use crate::process::{Figures, Process, Program};
use crate::stats::Estimate;
use crate::table::{Row, Target};

pub const SUITE: Suite = Suite {
    name: "service",
    about: "a tokio HTTP service under `wrk`",
    seconds: 120,
    build: build_workloads,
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
    let programs: [Program; SERVERS] = [
        off(bench.built("with-jemalloc")),
        off(bench.built("with-jemalloc")),
        bench.built("ours-env"),
        bench.built("ours-env").env("PROFILED", spec),
        jemalloc_pprof(bench).with("hz", 250).with("period", period),
    ]
    .map(|program| program.with("work", "service").on(server_core));

    let script = bench.scratch().join("report.lua");
    fs::write(&script, WRK_REPORT)?;
    let wrk = bench
        .program("wrk")
        .args([
            "--threads=1",
            "--connections=16",
            "--duration=1s",
            "--script",
        ])
        .args([script])
        .on(wrk_core);
    let servers = programs
        .iter()
        .map(|program| Server::start(program, &wrk))
        .collect::<Result<Vec<_>>>()?;
    in_rotation::<SERVERS>(1, |index| servers[index].load())?; // Warms them up.
    let pairs = bench.count(110, 6);
    let [base, again, unset, us, peers] = in_rotation(pairs, |index| servers[index].load())?;
    let threads = servers
        .into_iter()
        .map(Server::finish)
        .collect::<Result<Vec<_>>>()?;

    let rate = |runs: &Runs| runs.of("requests") / runs.of("us") * 1e6;
    // A mean, since the files are written in only a few of the turns.
    let lost = |runs: &Runs| ((rate(&base) - rate(runs)) / rate(&base).mean().value * 100.0).mean();
    let later = |runs: &Runs| runs.of("p99_us").percent_over(base.of("p99_us")).median();
    let compared = |name: &str, figure: &dyn Fn(&Runs) -> Estimate, limit| {
        let row = || {
            Row::new(
                format!("`cpu,mem,lock,block,every=10s`: {name}"),
                "%",
                figure(&us),
            )
        };
        [
            row().target(Target::AtMost(limit)),
            row()
                .beside("pprof with jemalloc_pprof", figure(&peers))
                .target(Target::Ratio(0.5)),
            Row::new(format!("`PROFILED` unset: {name}"), "%", figure(&unset))
                .target(Target::Unmeasurable),
            Row::new(format!("A/A control: {name}"), "%", figure(&again)),
        ]
    };
    let mut rows = vec![Row::new(
        format!("unprofiled, over {pairs} turns"),
        "requests/s",
        rate(&base).median(),
    )];
    rows.extend(compared("throughput lost", &lost, 2.0));
    let within_binary = ((rate(&unset) - rate(&us)) / rate(&unset).mean().value * 100.0).mean();
    rows.push(Row::new(
        "throughput lost by recording, from the same binary with `PROFILED` unset",
        "%",
        within_binary,
    ));
    rows.extend(compared("added to p99", &later, 5.0));
    rows.push(
        Row::new(
            "`PROFILED` unset: threads added",
            "",
            threads[2] - threads[0],
        )
        .target(Target::AtMost(0.0)),
    );
    Ok(rows)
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
