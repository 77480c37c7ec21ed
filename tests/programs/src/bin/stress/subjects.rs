//! The trials in which a child that records is ended, or becomes a daemon.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fs, thread};

use fastrand::Rng;
use libc::{SIGABRT, SIGHUP, SIGINT, SIGPIPE, SIGTERM};

use crate::trials::digest;

/// The variables that make the program such a child: what it records, and by which route.
pub const SPEC: &str = "STRESS_SPEC";
pub const WRAPPED: &str = "STRESS_WRAPPED";

const FILES: &str = "cpu:harm_profile_cpu.pprof,mem:mem.pprof,hz=1000";
/// How to end, and the status as `wait` gives it.
const ENDINGS: [(&str, i32); 12] = [
    ("return", 0),
    ("exit", 7 << 8),
    ("_exit", 8 << 8),
    ("exec", 0),
    ("abort", SIGABRT),
    ("overflow_on_a_thread", SIGABRT),
    ("raise", SIGTERM),
    ("kill_from_a_thread", SIGHUP),
    ("reset_and_raise", SIGINT),
    ("broken_pipe", SIGPIPE),
    ("signalled_while_busy", SIGTERM),
    ("signalled_while_waiting", SIGTERM),
];

/// Runs a scenario in a new directory, until it and its descendants have closed their output.
/// Returns its status and its stdout. `on_line` sees each line, with the child's id and directory.
fn run(
    rng: &mut Rng,
    options: &str,
    arguments: &[&str],
    on_line: impl Fn(&str, i32, &Path),
) -> (i32, String) {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let directory = PathBuf::from(format!("subject-{}", NEXT.fetch_add(1, Relaxed)));
    fs::create_dir(&directory).unwrap();
    let mut command = Command::new("/proc/self/exe");
    command
        .args(arguments)
        .current_dir(&directory)
        .env(SPEC, format!("{FILES},{options}"));
    command
        .envs(rng.bool().then_some((WRAPPED, "1")))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    // SAFETY: the call may be made between fork and exec. A background job has SIGINT ignored.
    unsafe { command.pre_exec(|| Ok(_ = libc::signal(SIGINT, libc::SIG_DFL))) };
    let mut child = command.spawn().unwrap();
    let (mut stdout, mut stderr) = (String::new(), String::new());
    for line in BufReader::new(child.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap)
    {
        on_line(&line, child.id() as i32, &directory);
        stdout += &line;
    }
    child
        .stderr
        .take()
        .unwrap()
        .read_to_string(&mut stderr)
        .unwrap();
    let status = child.wait().unwrap();
    // A busy machine may not give it the time for names, but its addresses are there.
    let is_written = directory.join("mem.pprof").exists() && !stderr.contains("panicked");
    assert!(
        is_written || !cfg!(feature = "record"),
        "{arguments:?} with {options}: {status}\n{stdout}\n{stderr}"
    );
    fs::remove_dir_all(directory).unwrap();
    (status.into_raw() & !0x80, stdout)
}

/// It ends with the status that it would have had, and no thread does anything after that.
pub fn endings(input: u64) -> u64 {
    // Unlike other trials, each run is different: the answers are known beforehand.
    let mut rng = Rng::new();
    let (how, expected) = rng.choice(ENDINGS).unwrap();
    let threads = rng.choice(["1", "2"]).unwrap();
    let kinds = rng
        .choice(["time", "rate=4KiB", "lock,block", "all"])
        .unwrap();
    let options = format!("{kinds},checkpoint=off");
    let (status, stdout) = run(
        &mut rng,
        &options,
        &["ends", how, threads],
        |line, pid, _| {
            // SAFETY: the child has not been reaped, so the id is still its own.
            (line == "ready=true").then(|| unsafe { libc::kill(pid, SIGTERM) });
        },
    );
    assert_eq!(status, expected, "{how} with {threads} threads and {kinds}");
    assert!(
        !["ran on", "received", "returned"]
            .iter()
            .any(|it| stdout.contains(it)),
        "{how}: {stdout}"
    );
    input
}

/// It exits from a handler or on a small stack, shows its signals, or becomes a daemon.
pub fn hosts(input: u64) -> u64 {
    const SCENARIOS: [&[&str]; 7] = [
        &["exits_in_a_handler", "false"],
        &["exits_in_a_handler", "true"],
        &["exits_on_a_small_stack"],
        &["handles_on_the_alternate_stack"],
        &["waits_for_every_signal", "signalfd"],
        &["becomes_a_daemon", "two_forks"],
        &["fails_to_exec"],
    ];
    let scenario = SCENARIOS[input as usize % SCENARIOS.len()];
    let (status, stdout) = run(
        &mut Rng::new(),
        "checkpoint=100ms",
        scenario,
        |line, _, directory| {
            if line.starts_with("daemon=") {
                thread::sleep(std::time::Duration::from_millis(300));
                fs::write(directory.join("stop"), "").unwrap();
            }
        },
    );
    assert_eq!(status, 0, "{scenario:?}");
    digest(input, stdout.split("daemon=").next().unwrap().as_bytes())
}
