//! A program may close the profiler's descriptors and reuse their numbers, and neither suffers.

use std::io::{Read, Write};
use std::net::TcpStream;

use support::{Build, Program, Run, Running};

const BUILDS: [Build; 2] = [Build::Debug, Build::Release];
const EVERYTHING: &str = "all,trace:t.json,memstats:m.jsonl,web:0";

fn spawn(build: Build, scenario: &str, spec: &str) -> Running {
    let program = Program::new("descriptors").build(build).arg(scenario);
    program.env("PROFILED", spec).spawn()
}

fn address(running: &mut Running) -> String {
    let line = running.stderr_line("serving http://");
    line.split('/').nth(2).unwrap().into()
}

fn until_it_serves(running: &mut Running) {
    let address = address(running);
    running.until("an answer", |_| {
        let (mut socket, mut answer) = (TcpStream::connect(&address).ok()?, String::new());
        socket
            .write_all(b"GET /debug/pprof/ HTTP/1.1\r\n\r\n")
            .ok()?;
        socket.read_to_string(&mut answer).ok()?;
        answer.starts_with("HTTP/1.1 200").then_some(())
    });
}

/// Lets the program end, and checks its own files and those of `spec`.
fn finish(mut running: Running, spec: &str, earlier_steps: usize) -> Run {
    running.truth::<bool>("ready");
    if spec.contains("web") {
        until_it_serves(&mut running);
    }
    running.proceed();
    let run = running.wait();
    assert!(run.status.success() && !run.stderr.contains("can't"));
    assert_eq!(["errors", "closed"].map(|it| run.truth::<u32>(it)), [0, 0]);
    let steps: usize = run.truth("steps");
    for number in 0..4 {
        let records = format!("{number}\n").repeat(steps);
        assert_eq!(run.read(&format!("data{number}.db")), records);
    }
    if spec.is_empty() || spec.contains("all") {
        assert!(run.profile("descriptors_profile_cpu.pprof").cum("step") > 0.0);
    }
    if spec.contains("t.json") {
        let events: Vec<serde_json::Value> = serde_json::from_str(&run.read("t.json")).unwrap();
        let calls = events
            .iter()
            .filter(|it| it["name"] == "descriptors::step" && it["ph"] != "E");
        assert_eq!(calls.count(), earlier_steps + steps);
    }
    if spec.contains("m.jsonl") {
        let log = run.read("m.jsonl");
        assert!(log.lines().count() > 0 && log.lines().all(|it| it.starts_with("{\"time\"")));
    }
    run
}

#[test]
fn a_program_may_close_every_descriptor_as_it_starts() {
    for build in BUILDS {
        for spec in ["", "trace:t.json", "memstats:m.jsonl", "web:0", "all"] {
            finish(spawn(build, "closes_all", spec), spec, 0);
        }
    }
}

#[test]
fn a_program_may_put_its_own_files_on_our_numbers() {
    for build in BUILDS {
        let mut running = spawn(build, "takes_our_numbers", EVERYTHING);
        running.truth::<bool>("started");
        let mut client = TcpStream::connect(address(&mut running)).unwrap();
        client
            .write_all(b"GET /debug/pprof/block?seconds=600 HTTP/1.1\r\n\r\n")
            .unwrap();
        until_it_serves(&mut running);
        running.file("m.jsonl");
        let logged = running.until("a line", |it| {
            let log = std::fs::read_to_string(it.path("m.jsonl")).unwrap();
            log.ends_with('\n').then_some(log)
        });
        running.proceed();
        let run = finish(running, EVERYTHING, 1);
        // At least a claim, the trace, the log, the listener and the client.
        assert!(run.truth::<u32>("taken") >= 5);
        let log = run.read("m.jsonl");
        assert!(log.starts_with(&logged) && log.len() > logged.len());
    }
}

#[test]
fn the_summary_stays_out_of_a_file_that_took_the_number_of_stderr() {
    let run = spawn(Build::Debug, "closes_stderr", "").wait();
    assert!(run.status.success() && run.path("descriptors_profile_cpu.pprof").exists());
    assert_eq!(run.read("data.db"), "");
}

#[test]
fn a_forked_child_holds_none_of_our_descriptors() {
    for build in BUILDS {
        let mut running = spawn(build, "forks", EVERYTHING);
        let _client = TcpStream::connect(address(&mut running)).unwrap();
        until_it_serves(&mut running);
        running.file("m.jsonl");
        running.proceed();
        let run = running.wait();
        assert!(run.truth::<u32>("in_parent") >= 4);
        assert_eq!(run.truth::<u32>("in_child"), 0);
    }
}
