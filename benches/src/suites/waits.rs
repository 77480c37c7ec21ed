//! What `lock`, `block` and `wall` cost a program that waits.

use anyhow::Result;

use super::{Suite, added_ns, build_workloads, off, ours};
use crate::bench::Bench;
use crate::interleave::{Runs, rounds, turns};
use crate::process::Program;
use crate::table::{Row, Target};

pub const SUITE: Suite = Suite {
    name: "waits",
    about: "`lock,block` and `wall`",
    seconds: 55,
    build: build_workloads,
    run,
};

fn run(bench: &Bench) -> Result<Vec<Row>> {
    // Unprofiled twice, for the A/A control, and then profiled.
    let measure = |work: &dyn Fn(Program) -> Program| {
        let programs = [
            off(bench.built("ours")),
            off(bench.built("ours")),
            ours(bench, "lock,block,checkpoint=off"),
        ];
        turns(bench.count(12, 1), 25, &programs.map(work))
    };
    let mut rows = Vec::new();

    let [base, again, us] = measure(&|program| {
        program
            .with("work", "uncontended")
            .with("threads", 1)
            .with("ops", 500_000)
    })?;
    let to_caller = |runs: &Runs| (runs.of("cpu_ns") - base.of("cpu_ns")).median();
    rows.push(
        Row::new(
            "added to an uncontended lock and unlock",
            "ns",
            to_caller(&us),
        )
        .target(Target::Unmeasurable),
    );
    rows.push(Row::new(
        "with the background thread's share",
        "ns",
        added_ns(&us, &base).median(),
    ));
    rows.push(Row::new("A/A control", "ns", to_caller(&again)));

    let mut slowdown = |name: &str, work: &dyn Fn(Program) -> Program| -> Result<()> {
        let [base, again, us] = measure(work)?;
        let slower = |runs: &Runs| runs.of("wall_ns").percent_over(base.of("wall_ns")).median();
        rows.push(
            Row::new(format!("slowdown of {name}"), "%", slower(&us)).target(Target::AtMost(5.0)),
        );
        rows.push(Row::new("A/A control", "%", slower(&again)));
        Ok(())
    };
    for lock in ["std", "parking_lot"] {
        slowdown(
            &format!("4 threads on 2 cores fighting over a `{lock}` mutex"),
            &|program| {
                program
                    .with("work", "contended")
                    .with("lock", lock)
                    .with("threads", 4)
                    .with("ops", 2000)
                    .on(&bench.cores()[..2])
            },
        )?;
    }
    for (cores, name, ops) in [(2, "two cores", 300), (1, "one core", 2000)] {
        slowdown(&format!("a channel ping-pong on {name}"), &|program| {
            program
                .with("work", "ping-pong")
                .with("threads", 2)
                .with("ops", ops)
                .on(&bench.cores()[..cores])
        })?;
    }

    let idle = ours(bench, "wall")
        .with("work", "idle")
        .with("threads", 500)
        .with("seconds", bench.count(10, 1));
    let [us] = rounds(1, &[idle])?;
    rows.push(
        Row::new(
            "share of a core that `wall` takes with 500 idle threads",
            "%",
            us.of("percent_of_core").median(),
        )
        .target(Target::AtMost(2.0)),
    );
    Ok(rows)
}
