//! `memstats` and `mem_limit`.

use std::fs;

use support::{Program, SIGABRT};

use crate::service;

fn outgrows(options: &str) -> Program {
    Program::new("lifecycle").args(["outgrows", &format!("mem:m,{options}"), "m.limit"])
}

#[test]
fn the_dump_is_on_disk_before_the_allocation_returns() {
    let program = outgrows("mem_limit=64MiB");
    let run = program.run();
    assert!(!run.truth::<bool>("dump_before") && run.truth("dump_after"));
    assert!(run.profile("m.limit").cum("culprit") >= f64::from(100 << 20));
    assert!(
        run.stderr
            .contains("the live heap passed mem_limit (64.0 MiB); wrote m.limit\n")
    );
    assert_eq!(program.run().files(), ["m", "m.limit"]);
}

#[test]
fn abort_writes_every_file_and_the_next_run_keeps_the_dump() {
    let program = outgrows("mem_limit=64MiB,on_limit=abort; cpu:c");
    let run = program.spawn().wait();
    assert_eq!(run.signal(), Some(SIGABRT));
    assert!(!run.stdout.contains("dump_after") && run.path("c").exists() && run.path("m").exists());
    let run = program.spawn().wait();
    assert!(run.profile("m.limit.prev.1").cum("culprit") >= f64::from(100 << 20));
}

#[test]
fn a_share_is_of_all_the_memory_there_is() {
    assert!(!outgrows("mem_limit=100%").run().truth::<bool>("dump_after"));
    assert!(
        outgrows("mem_limit=0.001%")
            .run()
            .truth::<bool>("dump_after")
    );
}

#[test]
fn the_resident_set_counts_too() {
    let mut running = Program::new("lifecycle")
        .args(["maps_too_much", "mem_limit=64MiB"])
        .spawn();
    running.stderr_line("the resident set passed mem_limit");
    support::Profile::read(running.path("lifecycle_profile_mem.pprof.limit"));
}

#[test]
fn memstats_follows_a_log_rotator() {
    let mut running = service("memstats:log,every=20ms").spawn();
    let log = running.file("log");
    fs::write(running.path("empty"), "").unwrap();
    fs::rename(running.path("empty"), &log).unwrap();
    running.until("a new line", |_| {
        fs::read(&log).unwrap().ends_with(b"}\n").then_some(())
    });
}

#[test]
fn memstats_writes_a_line_a_period() {
    let mut running = service("memstats,memstats:log,every=50ms").spawn();
    running.truth::<bool>("ready");
    running.until("three lines", |it| {
        it.stderr().matches("memstats: live ").nth(2).map(drop)
    });
    running.proceed();
    let run = running.wait();
    let log = run.read("log");
    assert_eq!(
        log.lines().count(),
        run.stderr.matches("memstats: live ").count()
    );
    let fields: Vec<_> = log
        .lines()
        .last()
        .unwrap()
        .trim_matches(['{', '}'])
        .split(',')
        .map(|it| it.split_once(':').unwrap())
        .collect();
    let names: Vec<_> = fields
        .iter()
        .map(|(name, _)| name.trim_matches('"'))
        .collect();
    assert_eq!(
        names.join(" "),
        "time live_bytes peak_bytes total_bytes allocs frees rss_bytes cgroup_bytes cgroup_limit_bytes"
    );
    let value = |index: usize| fields[index].1.parse::<f64>().unwrap();
    let block = f64::from(8 << 20);
    assert!(
        value(0) > 1e9
            && value(1) < block
            && value(2) >= block
            && value(3) >= value(2)
            && value(6) > 0.0,
        "{fields:?}"
    );
}
