//! How much `#[profiled(cpu, mem)]` on `main` slows a real program.

use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::{Suite, build_workloads};
use crate::bench::Bench;
use crate::interleave::{Runs, slices};
use crate::table::{Row, Target};

pub const SUITE: Suite = Suite {
    name: "slowdown",
    about: "real programs under `cpu,mem`",
    seconds: 150,
    build: build_workloads,
    run,
};

/// Long enough that stopping and waking the profiler's threads costs little beside it.
const SLICE: Duration = Duration::from_millis(40);

fn run(bench: &Bench) -> Result<Vec<Row>> {
    // Each program has a core to itself, so the two are measured at once.
    thread::scope(|scope| {
        let search = scope.spawn(|| measure(bench, "`regex`", "search", 30_000, bench.cores()[1]));
        let mut rows = measure(
            bench,
            "`syn` and `prettyplease`",
            "format",
            2000,
            bench.cores()[0],
        )?;
        rows.extend(search.join().expect("measuring does not panic")?);
        Ok(rows)
    })
}

fn measure(bench: &Bench, name: &str, work: &str, passes: u32, core: usize) -> Result<Vec<Row>> {
    let program = |binary| {
        bench
            .built(binary)
            .with("work", work)
            .with("passes", passes)
            .on(&[core])
    };
    let programs = [
        program("plain"),
        program("plain"),
        program("ours-main").env("PROFILED", "cpu,mem,quiet"),
    ];
    let pairs = bench.count(30, 2);
    let [plain, again, us] = slices(pairs, SLICE, &programs)?;

    let slowdown = |runs: &Runs, figure| runs.of(figure).percent_over(plain.of(figure)).median();
    let seconds = plain.of("cpu_s").median().value;
    Ok(vec![
        Row::new(
            format!("{name}: a whole run of {seconds:.1} s, {pairs} pairs"),
            "%",
            slowdown(&us, "cpu_s"),
        )
        .target(Target::AtMost(1.0)),
        Row::new(
            format!("{name}: without start and stop"),
            "%",
            slowdown(&us, "work_cpu_ns"),
        )
        .target(Target::AtMost(1.0)),
        Row::new(
            format!("{name}: A/A control"),
            "%",
            slowdown(&again, "cpu_s"),
        ),
    ])
}
