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
    seconds: 165,
    build: build_workloads,
    run,
};

/// Long enough that stopping and waking the profiler's threads costs little beside it.
const SLICE: Duration = Duration::from_millis(40);

fn run(bench: &Bench) -> Result<Vec<Row>> {
    // Each program has a core to itself, so the two are measured at once.
    thread::scope(|scope| {
        let search = scope.spawn(|| measure(bench, "`regex`", "search", 28_000, bench.cores()[1]));
        let mut rows = measure(
            bench,
            "`syn` and `prettyplease`",
            "format",
            1800,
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
    let ours = |spec| program("ours-main").env("PROFILED", spec);
    let recording = || ours("cpu,mem,quiet");
    // Where the linker happens to put the code moves these programs by more than the target, so the
    // first comparison stays within one binary.
    let pairs = bench.count(30, 2);
    let [idle, again, us] = slices(pairs, SLICE, &[ours("off"), ours("off"), recording()])?;
    let [plain, rebuilt] = slices(bench.count(6, 1), SLICE, &[program("plain"), recording()])?;

    let row = |what: &str, runs: &Runs, base: &Runs, figure| {
        Row::new(
            format!("{name}: {what}"),
            "%",
            runs.of(figure).percent_over(base.of(figure)).median(),
        )
    };
    let seconds = idle.of("cpu_s").median().value;
    let whole = format!("a whole run of {seconds:.1} s, over `PROFILED=off`, {pairs} pairs");
    Ok(vec![
        row(&whole, &us, &idle, "cpu_s").target(Target::AtMost(1.0)),
        row("the same without start and stop", &us, &idle, "work_cpu_ns")
            .target(Target::AtMost(1.0)),
        row("A/A control", &again, &idle, "cpu_s"),
        row(
            "a whole run, over a build without `profiled`",
            &rebuilt,
            &plain,
            "cpu_s",
        )
        .target(Target::AtMost(1.0)),
    ])
}
