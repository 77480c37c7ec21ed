//! How much `cpu,mem` slows programs that nothing was tuned to, beside `pprof` with `jemalloc_pprof`.

use anyhow::Result;

use super::{SHORT_SLICE, Suite, build_workloads, jemalloc_profiling, off, on_two_cores, slower};
use crate::bench::Bench;
use crate::interleave::slices;
use crate::process::Program;
use crate::stats::{Estimate, Series};
use crate::table::{Row, Target};

pub const SUITE: Suite = Suite {
    name: "libraries",
    about: "programs that nothing was tuned to, under `cpu,mem`",
    seconds: 100,
    build: build_workloads,
    run,
};

const PEERS: &str = "pprof and jemalloc_pprof";

struct Case {
    name: &'static str,
    work: &'static str,
    /// Enough for about 0.4 s of CPU.
    passes: u32,
    program: &'static str,
}

const GLIBC: &str = "ours-libraries";
const MIMALLOC: &str = "ours-libraries-mimalloc";

#[rustfmt::skip]
const SINGLE_THREADED: [Case; 6] = [
    Case { name: "`pulldown-cmark`", work: "markdown", passes: 800, program: GLIBC },
    Case { name: "`toml`", work: "toml", passes: 640, program: GLIBC },
    Case { name: "`toml` on mimalloc", work: "toml", passes: 640, program: MIMALLOC },
    Case { name: "`similar`", work: "diff", passes: 2700, program: GLIBC },
    Case { name: "`miniz_oxide`", work: "deflate", passes: 400, program: GLIBC },
    Case { name: "`num-bigint`", work: "bigint", passes: 500, program: GLIBC },
];

#[rustfmt::skip]
const PARALLEL: [Case; 3] = [
    Case { name: "`roxmltree` with `rayon`", work: "xml", passes: 40, program: GLIBC },
    Case { name: "`roxmltree` with `rayon` on mimalloc", work: "xml", passes: 40, program: MIMALLOC },
    Case { name: "`strsim` with `rayon`", work: "spelling", passes: 35, program: GLIBC },
];

/// The percentage of CPU time that is added to one program.
struct Slowdown {
    name: &'static str,
    ours: Estimate,
    peers: Estimate,
    control: Estimate,
}

fn run(bench: &Bench) -> Result<Vec<Row>> {
    let mut all = on_two_cores(bench, &SINGLE_THREADED, |case, core| {
        measure(bench, case, &[core])
    })?;
    for case in &PARALLEL {
        all.push(measure(bench, case, &bench.cores()[..2])?);
    }

    let mut rows = Vec::new();
    for it in &all {
        rows.extend([
            Row::new(it.name, "%", it.ours)
                .beside(PEERS, it.peers)
                .target(Target::AtMost(3.0)),
            Row::new(format!("{}: A/A control", it.name), "%", it.control),
        ]);
    }
    let ours: Series = all.iter().map(|it| it.ours.value).collect();
    let peers: Series = all.iter().map(|it| it.peers.value).collect();
    let median = || Row::new("the median program", "%", ours.median());
    rows.extend([
        median().target(Target::AtMost(1.0)),
        median()
            .beside(PEERS, peers.median())
            .target(Target::Ratio(0.5)),
        Row::new("the worst program", "%", ours.max())
            .beside(PEERS, peers.max())
            .target(Target::Ratio(0.5)),
    ]);
    Ok(rows)
}

fn measure(bench: &Bench, case: &Case, cores: &[usize]) -> Result<Slowdown> {
    let working = |program: Program| {
        program
            .with("work", case.work)
            .with("passes", case.passes)
            .on(cores)
    };
    let ours = bench.built(case.program);
    let peers = bench.built("with-jemalloc-libraries").with("hz", 250);
    let programs = [
        ours.clone(),
        ours.clone(),
        ours.env("PROFILED", "cpu,mem,quiet"),
        off(peers.clone()),
        jemalloc_profiling(peers),
    ];
    let [idle, again, us, peers_idle, peers] =
        slices(bench.count(8, 1), SHORT_SLICE, &programs.map(working))?;
    Ok(Slowdown {
        name: case.name,
        ours: slower(&us, &idle),
        peers: slower(&peers, &peers_idle),
        control: slower(&again, &idle),
    })
}
