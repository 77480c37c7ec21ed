//! Targets that are no regular file, or that fail.

use std::fs::{self, File};
use std::io::Read;
use std::process::Command;
use std::thread;
use std::time::Duration;

use support::{Program, Run};

use crate::{LOST, Trace, calls, traced};

fn with_fifo(program: Program, name: &str) -> Program {
    let made = Command::new("mkfifo").arg(program.path(name)).status();
    assert!(made.unwrap().success());
    program
}

fn complaints(run: &Run) -> Vec<&str> {
    let lines = run.stderr.lines();
    lines.filter(|line| line.contains("can't write")).collect()
}

#[test]
fn a_fifo_gets_the_whole_trace_whatever_the_cap() {
    let program = with_fifo(
        traced("paces", "trace:p.json,max_size=4KiB", 2000),
        "p.json",
    );
    let running = program.spawn();
    let bytes = fs::read(program.path("p.json")).unwrap();
    assert!(running.wait().status.success());
    serde_json::from_slice::<serde_json::Value>(&bytes).unwrap();
    fs::write(program.path("copy"), bytes).unwrap();
    let Some(trace) = Trace::open(program.path("copy")) else {
        return;
    };
    assert_eq!(trace.numbers([&calls("leaf")]), [2000.0]);
}

#[test]
fn a_slow_reader_costs_events_and_they_are_counted() {
    let program = with_fifo(traced("floods", "trace:p.json", 2_000_000), "p.json");
    let running = program.spawn();
    let (mut fifo, mut bytes) = (File::open(program.path("p.json")).unwrap(), Vec::new());
    while !running.stdout().contains("worked=") {
        (&fifo).take(8192).read_to_end(&mut bytes).unwrap();
        thread::sleep(Duration::from_millis(20));
    }
    fifo.read_to_end(&mut bytes).unwrap();
    let run = running.wait();
    assert!(run.stderr.contains(" lost"), "the summary says so");
    fs::write(run.path("copy"), bytes).unwrap();
    let Some(trace) = Trace::open(run.path("copy")) else {
        return;
    };
    let written = "select count(*) from slice where name like 'traced::%' and dur >= 0";
    let samples = "select count(*) from cpu_profile_stack_sample";
    let [written, lost, samples] = trace.numbers([written, LOST, samples]);
    println!("{written} written, {lost} lost, {samples} samples");
    // Besides calls, a few hundred CPU samples may be among the lost.
    assert!(lost > 1e6 && (2_000_003.0..2_002_000.0).contains(&(written + lost)));
}

#[test]
fn a_reader_that_stalls_or_leaves_is_reported_once() {
    for stays in [true, false] {
        let program = with_fifo(traced("paces", "trace:p,cpu:cpu", 50_000), "p");
        let running = program.spawn();
        let mut fifo = File::open(program.path("p")).unwrap();
        fifo.read_exact(&mut [0]).unwrap();
        let _reader = stays.then_some(fifo);
        let run = running.wait();
        assert!(run.status.success());
        assert!(matches!(complaints(&run)[..], [line] if line.contains("/p: ")));
        run.profile("cpu");
    }
}

#[test]
fn a_file_that_can_grow_no_more_is_reported_once_and_stays_whole() {
    let program = traced("cramped", "trace:t.json,quiet", 20_000);
    let run = program.run();
    assert!(matches!(complaints(&run)[..], [line] if line.contains("t.json: File too large")));
    let events: Vec<serde_json::Value> = serde_json::from_str(&run.read("t.json")).unwrap();
    assert!(events.len() > 100);
}

#[test]
fn the_null_device_takes_a_trace() {
    let run = traced("paces", "trace:/dev/null", 2000).run();
    assert!(complaints(&run).is_empty() && run.files().is_empty());
}
