//! Records workloads whose truth is known, and checks the files. It needs no harness and starts no
//! process, so it runs under an emulator.
//!
//! Usage: `platforms DIRECTORY [CHECK...]`. It leaves `cpu.pprof`, `mem.pprof`, `marks.trace` and
//! `report.html` there, for viewers to judge. `unended.folded` appears as the process exits:
//! by `process::exit` if the checks are `exit` or `exit in-destructor`, and otherwise from `main`.

mod folded;
#[cfg_attr(not(windows), path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
mod work;

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::{Barrier, Mutex};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use folded::Folded;
use profiled::{Guard, profiled};

#[global_allocator]
static ALLOCATOR: profiled::Alloc = profiled::Alloc::new(std::alloc::System);

const CHECKS: [(&str, fn()); 10] = [
    ("cpu", cpu),
    // Before any function owns a recording, which would keep the sampler running.
    ("system", system::check),
    ("scopes", scopes),
    ("mem", mem),
    ("marks", marks),
    ("waits", waits),
    ("rotation", rotation),
    ("web", web),
    ("storm", storm),
    ("exit", exit),
];

fn main() {
    let mut arguments = env::args().skip(1);
    let directory = arguments
        .next()
        .expect("usage: platforms DIRECTORY [CHECK...]");
    fs::create_dir(&directory).expect("the directory must be new");
    env::set_current_dir(directory).unwrap();
    let chosen: Vec<_> = arguments.collect();
    work::calibrate();
    for (name, check) in CHECKS {
        if chosen.is_empty() || chosen.iter().any(|it| it == name) {
            println!("{name}");
            check();
        }
    }
    println!("all passed");
    if chosen == ["exit"] {
        std::process::exit(0);
    } else if chosen == ["exit", "in-destructor"] {
        exit_in_destructor();
    }
}

/// On Windows the thread holds the loader's lock there, so it must not wait for ours to end.
fn exit_in_destructor() {
    struct Exit;
    impl Drop for Exit {
        fn drop(&mut self) {
            std::process::exit(0);
        }
    }
    thread_local!(static EXIT: Exit = const { Exit });
    thread::spawn(|| EXIT.with(|_| ())).join().unwrap();
    unreachable!("the destructor has not run");
}

fn start(spec: &str) -> Guard {
    profiled::start(&*format!("{spec},quiet")).unwrap()
}

fn finish(guard: Guard) -> profiled::Recording {
    let recording = guard.finish().unwrap();
    assert!(recording.errors().is_empty(), "{recording:?}");
    recording
}

fn text(path: &str) -> String {
    fs::read_to_string(path).unwrap()
}

#[track_caller]
fn eventually(what: &str, holds: impl Fn() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed().as_secs() < 60, "never came true: {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// What a profile may give as the share of `heavy`, by the times that the workloads took.
fn share_of_heavy(heavy: Duration, light: Duration) -> RangeInclusive<f64> {
    let truth = heavy.div_duration_f64(heavy + light);
    truth - 0.1..=truth + 0.1
}

#[inline(never)]
fn both() -> RangeInclusive<f64> {
    let (mut heavy, mut light) = Default::default();
    for _ in 0..10 {
        heavy += work::heavy();
        profiled::label!("phase", "light");
        light += work::light();
    }
    share_of_heavy(heavy, light)
}

/// The slowest engine takes 128 samples. If they fell at random, a share of 0.75 would have a
/// deviation of 0.04; they come at even steps through ten rounds, which leaves about 0.02.
fn cpu() {
    let guard = start("cpu:cpu.folded,cpu:cpu.pprof,report:report.html");
    let worker = thread::Builder::new().name("worker".into()).spawn(both);
    let share = worker.unwrap().join().unwrap();
    finish(guard);
    let cpu = Folded::read("cpu.folded");
    let [heavy, light] = ["heavy", "light"].map(|it| cpu.sum(&["thread", "platforms::both", it]));
    cpu.expect("heavy's share", heavy / (heavy + light), share);
    let (program, unsampled) = (
        cpu.sum(&[]) - cpu.sum(&["[profiler]"]),
        cpu.sum(&["[unsampled]"]),
    );
    cpu.expect(
        "the workload's share",
        (heavy + light) / (program - unsampled),
        0.9..=1.0,
    );
    // On a busy machine, the process-wide timer of `pprof` misses a tenth or more.
    cpu.expect("unsampled", unsampled / program, 0.0..=0.5);
    // musl has no unwind tables, so a walk ends in its thread start, and can't tell that it is whole.
    if !cfg!(target_env = "musl") {
        cpu.expect("cut short", cpu.sum(&["[truncated]", "heavy"]), 0.0..=0.0);
    }
    assert!(text("report.html").trim_end().ends_with("</html>"));
}

#[profiled(cpu = "function.folded", scope = "thread", quiet)]
fn owner() -> Duration {
    work::heavy() + work::heavy()
}

/// A function's recording and a thread's each hold their own work, beside one of everything.
fn scopes() {
    let (whole, own) = (
        start("cpu:whole.folded"),
        start("cpu:thread.folded,scope=thread"),
    );
    let heavy = thread::spawn(owner).join().unwrap();
    let share = share_of_heavy(heavy, (0..6).map(|_| work::light()).sum());
    finish(own);
    finish(whole);
    eventually("the function's file", || {
        fs::read_to_string("function.folded").is_ok_and(|it| it.contains("heavy"))
    });
    for (file, range) in [
        ("whole", share),
        ("thread", 0.0..=0.0),
        ("function", 1.0..=1.0),
    ] {
        let cpu = Folded::read(&format!("{file}.folded"));
        let [heavy, light] = ["heavy", "light"].map(|it| cpu.sum(&[it]));
        cpu.expect(
            &format!("heavy's share of {file}"),
            heavy / (heavy + light),
            range,
        );
    }
}

// In the v0 mangling, a function passed by name is in the names of the frames that spawn it.
#[expect(clippy::redundant_closure)]
fn mem() {
    let mut kept = Vec::with_capacity(1000);
    let guard = start("allocs:all.folded,heap:live.folded,mem:mem.pprof,memstats:mem.jsonl,rate=1");
    work::hoard(&mut kept);
    thread::spawn(|| work::squander()).join().unwrap();
    finish(guard);
    let (all, live) = (Folded::read("all.folded"), Folded::read("live.folded"));
    let hoarded = ["platforms::main", "work::hoard"];
    all.expect("hoarded", all.sum(&hoarded), 4_096_000.0..=4_096_000.0);
    all.expect(
        "squandered",
        all.sum(&["squander"]),
        1_024_000.0..=1_024_000.0,
    );
    all.expect("ours", all.sum(&["hoard", "profiled_runtime"]), 0.0..=0.0);
    live.expect(
        "live hoarded",
        live.sum(&hoarded),
        4_096_000.0..=4_096_000.0,
    );
    live.expect("live squandered", live.sum(&["squander"]), 0.0..=0.0);
    let lines = text("mem.jsonl");
    assert!(
        number(lines.lines().last().unwrap(), "rss_bytes") > 1e6,
        "{lines}"
    );
}

/// The first value of `key` in some JSON.
fn number(json: &str, key: &str) -> f64 {
    let (_, rest) = json.split_once(&format!("\"{key}\":")).expect(json);
    rest.split([',', '}'])
        .next()
        .unwrap()
        .trim()
        .parse()
        .unwrap()
}

#[profiled]
fn nap() {
    thread::sleep(Duration::from_millis(5));
}

fn marks() {
    let guard = start("time,exact,trace:marks.trace");
    let began = Instant::now();
    for _ in 0..20 {
        thread::spawn(nap).join().unwrap();
    }
    let elapsed = began.elapsed().as_nanos() as f64;
    let recording = finish(guard);
    let table = recording.time_json().unwrap();
    assert!(table.contains("platforms::nap"), "{table}");
    assert_eq!(number(table, "calls"), 20.0);
    assert!(
        (0.95e8..=1.02 * elapsed).contains(&number(table, "total_ns")),
        "{table}"
    );
}

#[inline(never)]
fn waiter(lock: &Mutex<()>, ready: &Barrier) {
    ready.wait();
    drop(lock.lock());
    std::hint::black_box(());
}

/// Only Linux's own collectors have these kinds. Elsewhere they are skipped, and the rest runs.
fn waits() {
    let guard =
        start("lock:lock.folded,block:block.folded,wall:wall.folded,threads,time:time.json");
    let (lock, ready) = (Mutex::new(()), Barrier::new(2));
    thread::scope(|scope| {
        let _held = lock.lock();
        scope.spawn(|| waiter(&lock, &ready));
        ready.wait();
        thread::sleep(Duration::from_millis(500));
    });
    let files = finish(guard).paths().len();
    println!("  files: {files}");
    if files == 1 {
        return assert!(Path::new("time.json").exists());
    }
    let [lock, block, wall] =
        ["lock", "block", "wall"].map(|it| Folded::read(&format!("{it}.folded")));
    // A static binary has no imports to redirect, and says so.
    let seen = if cfg!(target_feature = "crt-static") {
        0.0..=0.0
    } else {
        0.25..=30.0
    };
    lock.expect(
        "seconds held",
        lock.sum(&["platforms::waits"]) / 1e9,
        seen.clone(),
    );
    block.expect("seconds waited", block.sum(&["waiter", "lock"]) / 1e9, seen);
    wall.expect("seconds of two threads", wall.sum(&[]) / 1e9, 0.75..=60.0);
}

fn rotation() {
    let spec = "mem:kept/mem.pprof,every=100ms,keep=2";
    let numbered = start("mem:numbered/{seq}.pprof,every=100ms,keep=2");
    let guard = start(spec);
    let rival = finish(start("mem:kept/mem.pprof"));
    assert!(!rival.paths()[0].ends_with("mem.pprof"), "{rival:?}");
    fs::remove_file(&rival.paths()[0]).unwrap();
    eventually("two periods", || Path::new("kept/mem.pprof.2").exists());
    eventually("the oldest pruned", || {
        fs::read_dir("numbered").unwrap().count() > 1 && !Path::new("numbered/0.pprof").exists()
    });
    finish(guard);
    finish(numbered);
    for directory in ["kept", "numbered"] {
        let files: Vec<_> = fs::read_dir(directory).unwrap().collect();
        assert!((2..=3).contains(&files.len()), "{files:?}");
    }
}

fn web() {
    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let get = |path: &str| {
        let mut socket = TcpStream::connect(("127.0.0.1", port)).unwrap();
        write!(
            socket,
            "GET /debug/pprof/{path} HTTP/1.1\r\nHost: localhost\r\n\r\n"
        )
        .unwrap();
        let mut response = String::new();
        socket.read_to_string(&mut response).unwrap();
        response
    };
    let mut kept = Vec::with_capacity(1000);
    let guard = start(&format!("web:127.0.0.1:{port},rate=1"));
    work::hoard(&mut kept);
    let heap = get("heap?debug=1");
    assert!(heap.contains("work::hoard"), "{heap}");
    let cpu = thread::scope(|scope| {
        let client = scope.spawn(|| get("profile?seconds=1&debug=1"));
        while !client.is_finished() {
            work::light();
        }
        client.join().unwrap()
    });
    assert!(cpu.contains("work::light"), "{cpu}");
    finish(guard);
    assert!(
        TcpStream::connect(("127.0.0.1", port)).is_err(),
        "the port is still open"
    );
}

fn storm() {
    let plain = work::storm();
    let guard = start("cpu,mem,time,trace,files=off,hz=1000,rate=4KiB");
    assert_eq!(work::storm(), plain);
    assert!(finish(guard).total(profiled::Kind::Cpu, "cpu") > Some(0));
}

fn exit() {
    std::mem::forget(start("cpu:unended.folded,checkpoint=off"));
    work::heavy();
    work::heavy();
}
