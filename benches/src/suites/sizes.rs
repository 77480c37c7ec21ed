//! How costs grow with threads, distinct stacks, the live heap and marks.

use anyhow::Result;

use super::{Suite, build_workloads, off, tenfold};
use crate::bench::Bench;
use crate::interleave::{Runs, rounds};
use crate::table::Row;

pub const SUITE: Suite = Suite {
    name: "sizes",
    about: "CPU and memory added to large programs",
    seconds: 105,
    build: build_workloads,
    run,
};

struct Case {
    name: &'static str,
    program: &'static str,
    work: &'static str,
    size: u32,
    rounds: usize,
    specs: &'static [&'static str],
}

const CASES: [Case; 4] = [
    Case {
        name: "1,000 threads",
        program: "ours",
        work: "threads",
        size: 1000,
        rounds: 11,
        specs: &["cpu,mem", "lock,block", "wall", "trace", "all"],
    },
    Case {
        name: "a million stacks",
        program: "ours",
        work: "stacks",
        size: 1_000_000,
        rounds: 3,
        specs: &[
            "mem,rate=1",
            "mem,rate=1,max_memory=2GB",
            "mem:a.folded,rate=1,max_memory=2GB",
            "mem:a.txt,rate=1,max_memory=2GB",
            "mem:a.svg,rate=1,max_memory=2GB",
            "mem:a.html,rate=1,max_memory=2GB",
        ],
    },
    Case {
        name: "10 GB live",
        program: "ours",
        work: "live",
        size: 10,
        rounds: 9,
        specs: &["mem", "memstats:a.jsonl"],
    },
    Case {
        name: "5,000 marks",
        program: "ours-marks",
        work: "",
        size: 5000,
        rounds: 7,
        specs: &["time:a.json", "trace", "time,report"],
    },
];

fn run(bench: &Bench) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for case in &CASES {
        for spec in case.specs {
            let program = bench
                .built(case.program)
                .with("work", case.work)
                // The small run would end before its first checkpoint.
                .with("spec", format!("{spec},checkpoint=off"))
                .silent();
            let [small, large] =
                [case.size / 10, case.size].map(|it| program.clone().with("size", it));
            let programs = [off(small.clone()), small, off(large.clone()), large];
            let [small_idle, small, idle, us] = rounds(bench.count(case.rounds, 1), &programs)?;

            let name = |what| format!("{}, `{spec}`: {what}", case.name);
            let cpu = |us: &Runs, idle: &Runs| (us.of("cpu_s") - idle.of("cpu_s")) * 1e3;
            let memory = (us.of("peak_bytes") - idle.of("peak_bytes")) / 1e6;
            rows.push(tenfold(
                name("CPU"),
                cpu(&small, &small_idle),
                cpu(&us, &idle),
            ));
            rows.push(Row::new(name("memory"), "MB", memory.median()));
        }
    }
    Ok(rows)
}
