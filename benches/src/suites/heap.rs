//! What heap profiling adds to an allocation and its free.

use anyhow::Result;

use super::{Suite, added_ns, build_workloads, jemalloc_pprof, off, ours, threads_name};
use crate::bench::Bench;
use crate::interleave::{Runs, rounds, turns};
use crate::process::Program;
use crate::table::{Row, Target};

pub const SUITE: Suite = Suite {
    name: "heap",
    about: "added to an alloc and free, 30 frames deep",
    seconds: 30,
    build: build_workloads,
    run,
};

const LIVE_BYTES: u64 = 1 << 30;

/// A size, and how many of it fill a turn of a few milliseconds.
struct Load {
    name: &'static str,
    size: u64,
    ops: u64,
}

const SMALL: Load = Load {
    name: "32 B",
    size: 32,
    ops: 400_000,
};
const PAGE: Load = Load {
    name: "4 KiB",
    size: 4 << 10,
    ops: 100_000,
};
const LARGE: Load = Load {
    name: "1 MiB",
    size: 1 << 20,
    ops: 1000,
};

impl Load {
    fn measure<const N: usize>(
        &self,
        bench: &Bench,
        threads: usize,
        live: u64,
        programs: [Program; N],
    ) -> Result<[Runs; N]> {
        let programs = programs.map(|program| {
            program
                .with("work", "heap")
                .with("size", self.size)
                .with("ops", self.ops)
                .with("threads", threads)
                .with("live", live)
        });
        turns(bench.count(9, 1), 25, &programs)
    }
}

fn run(bench: &Bench) -> Result<Vec<Row>> {
    let wrapper = |options| {
        bench
            .built("ours-env")
            .env("PROFILED", format!("mem,checkpoint=off,quiet,{options}"))
    };
    let jemalloc = || off(bench.built("with-jemalloc"));
    let (mut rows, mut idle_rows) = (Vec::new(), Vec::new());

    for load in [SMALL, PAGE, LARGE] {
        for threads in [1, 2] {
            let programs = [
                jemalloc(),
                wrapper(""),
                bench.built("ours-env"),
                jemalloc_pprof(bench),
            ];
            let [base, us, idle, peer] = load.measure(bench, threads, LIVE_BYTES, programs)?;
            let case = format!("{}, {}", load.name, threads_name(threads));
            rows.push(
                Row::new(
                    format!("recording, {case}"),
                    "ns",
                    added_ns(&us, &base).median(),
                )
                .beside("jemalloc_pprof", added_ns(&peer, &base).median())
                .target(Target::RatioOrUnder {
                    ratio: 0.5,
                    under: 1.0,
                }),
            );
            idle_rows.push(
                Row::new(
                    format!("idle, {case}"),
                    "ns",
                    added_ns(&idle, &base).median(),
                )
                .target(Target::AtMost(1.0)),
            );
        }
    }
    rows.append(&mut idle_rows);

    for threads in [1, 2] {
        let [base, us] = SMALL.measure(
            bench,
            threads,
            LIVE_BYTES,
            [off(bench.built("ours")), ours(bench, "mem,checkpoint=off")],
        )?;
        let name = format!("`malloc` hooks, {}, {}", SMALL.name, threads_name(threads));
        rows.push(Row::new(name, "ns", added_ns(&us, &base).median()).target(Target::AtMost(3.0)));
    }

    let programs = [
        jemalloc(),
        wrapper("rate=1"),
        bench.built("plain"),
        bench.built("with-dhat"),
    ];
    let [jemalloc, us, system, dhat] =
        Load { ops: 2000, ..SMALL }.measure(bench, 1, 0, programs)?;
    rows.push(
        Row::new(
            format!("`rate=1`, {}", SMALL.name),
            "ns",
            added_ns(&us, &jemalloc).median(),
        )
        .beside("dhat", added_ns(&dhat, &system).median())
        .target(Target::Ratio(0.2)),
    );

    let programs = [
        off(bench.built("ours")),
        ours(bench, "mem,rate=1,files=off"),
        bench.built("plain"),
        bench.built("with-dhat"),
    ];
    let programs = programs.map(|it| it.with("work", "format").with("passes", 20));
    let [base, us, system, dhat] = rounds(bench.count(6, 1), &programs)?;
    let added = |runs: &Runs, base: &Runs| ((runs.of("cpu_s") - base.of("cpu_s")) * 1e3).median();
    rows.push(
        Row::new(
            "`rate=1`, a whole run of the `syn` program",
            "ms",
            added(&us, &base),
        )
        .beside("dhat", added(&dhat, &system))
        .target(Target::Ratio(0.2)),
    );
    Ok(rows)
}
