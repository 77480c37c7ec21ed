//! Runs each example, and checks what it recorded.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use support::Profile;
use tempfile::TempDir;

/// The directory that it ran in, and its stderr.
fn run(command: &mut Command) -> (TempDir, String) {
    let dir = TempDir::new().unwrap();
    let output = command
        .current_dir(&dir)
        .env("CRITERION_HOME", dir.path())
        .output()
        .unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{stderr}");
    (dir, stderr)
}

#[test]
fn other_allocators_are_seen_exactly_on_rayons_threads() {
    for program in [
        env!("CARGO_BIN_EXE_with_mimalloc"),
        env!("CARGO_BIN_EXE_with_jemalloc"),
    ] {
        let (dir, _) = run(&mut Command::new(program));
        let mem = Profile::read(dir.path().join("mem.pprof"));
        assert_eq!(mem.view("alloc_space").cum("make_row"), 10_000_000.0);
        assert_eq!(mem.view("inuse_space").cum("make_row"), 0.0);
        assert_eq!(mem.view("inuse_space").cum("make_table"), 5_000_000.0);
    }
}

#[test]
fn spans_are_marks() {
    let (dir, _) = run(&mut Command::new(env!("CARGO_BIN_EXE_with_tracing")));
    let time: serde_json::Value =
        serde_json::from_slice(&std::fs::read(dir.path().join("time.json")).unwrap()).unwrap();
    let field = |mark: &str, field: &str| {
        let mut rows = time["marks"].as_array().unwrap().iter();
        rows.find(|it| it["name"] == format!("with_tracing::{mark}"))
            .unwrap()[field]
            .as_u64()
            .unwrap()
    };
    assert_eq!(
        [field("handle", "calls"), field("render", "calls")],
        [20, 20]
    );
    assert_eq!(field("render", "busy_ns"), field("render", "total_ns"));
    assert!(field("handle", "busy_ns") >= field("render", "total_ns"));
    assert!(field("handle", "total_ns") - field("handle", "busy_ns") >= 20 * 40_000_000);

    let cpu = Profile::read(dir.path().join("cpu.pprof"));
    assert!(cpu.cum("fibonacci") > 0.0);
    assert_eq!(
        cpu.labeled("mark", "with_tracing::render").cum("fibonacci"),
        cpu.cum("fibonacci")
    );

    let Some(viewer) = support::trace_query() else {
        return;
    };
    let nested = "select count(*) from slice where name = 'with_tracing::render' and depth = 1";
    assert_eq!(viewer.number(dir.path().join("run.trace"), nested), 20.0);
}

#[test]
fn each_benchmark_gets_a_profile_of_its_own() {
    let (dir, _) = run(Command::new(env!("CARGO_BIN_EXE_with_criterion")).args([
        "--bench",
        "--profile-time",
        "1",
    ]));
    let cpu = |benchmark| Profile::read(dir.path().join(benchmark).join("profile/cpu.pprof"));
    assert!(cpu("fibonacci").cum("fibonacci") > 0.0 && cpu("allocate").cum("make_row") > 0.0);
    assert_eq!(
        [
            cpu("fibonacci").cum("make_row"),
            cpu("allocate").cum("fibonacci")
        ],
        [0.0; 2]
    );
}

#[test]
fn an_axum_server_answers_pprof() {
    struct Server(Child);
    impl Drop for Server {
        fn drop(&mut self) {
            _ = (self.0.kill(), self.0.wait());
        }
    }
    let Some(pprof) = support::pprof() else {
        return;
    };
    let mut server = Server(
        Command::new(env!("CARGO_BIN_EXE_with_axum"))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let url = BufReader::new(server.0.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let (_, live) = pprof.top(
        format!("{url}/debug/pprof/heap"),
        "inuse_space",
        "ecosystem::make_table",
    );
    assert_eq!(live, 5_000_000.0);
    assert!(
        pprof
            .run(&["-raw"], format!("{url}/debug/pprof/profile?seconds=1"))
            .contains("cpu/nanoseconds")
    );
}

#[test]
fn messages_go_to_a_logger_that_takes_them_and_else_to_stderr() {
    let stderr =
        |filter| run(Command::new(env!("CARGO_BIN_EXE_with_log")).env("RUST_LOG", filter)).1;
    let logged = stderr("profiled=info");
    assert!(
        logged
            .lines()
            .any(|it| it.contains("WARN") && it.contains("memroy")),
        "{logged}"
    );
    assert!(
        logged.contains("INFO") && logged.contains("fibonacci"),
        "{logged}"
    );
    let printed = stderr("off");
    assert!(
        printed
            .lines()
            .any(|it| it.starts_with("profiled: ") && it.contains("memroy")),
        "{printed}"
    );
    assert!(
        !printed.contains("WARN") && printed.contains("fibonacci"),
        "{printed}"
    );
}
