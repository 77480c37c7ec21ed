//! Ends the run when a job hangs or anything panics that was not meant to.

use std::collections::BTreeMap;
use std::fmt::Arguments;
use std::process::{self, Command};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{mem, panic, thread};

const PATIENCE: Duration = Duration::from_secs(120);
const STEP: Duration = Duration::from_millis(50);
/// A step that took longer than this means that the whole process was stopped.
const LONGEST_STEP: Duration = Duration::from_secs(1);

static NOW_NS: AtomicU64 = AtomicU64::new(0);
/// The jobs under way, oldest first, and when each began.
static JOBS: Mutex<BTreeMap<u64, (Duration, String)>> = Mutex::new(BTreeMap::new());

/// The payload of the panics that trials make on purpose.
pub struct Planned(pub u64);

/// The time for which the process has been allowed to run.
pub fn now() -> Duration {
    Duration::from_nanos(NOW_NS.load(Relaxed))
}

/// Whether the process has ever been stopped and continued, which itself cuts a long read short.
pub fn was_stopped() -> bool {
    // SAFETY: a zeroed set is valid, and the calls touch nothing else.
    unsafe {
        let mut pending = mem::zeroed();
        libc::sigpending(&mut pending);
        libc::sigismember(&pending, libc::SIGCONT) == 1
    }
}

/// Comes before any other thread starts.
pub fn start() {
    // Kept pending, SIGCONT tells of a stop. And SIGCHLD, if it comes while a child's parent thread
    // blocks it, as `posix_spawn` does, would wake some other thread from its system call.
    // SAFETY: as above.
    unsafe {
        let mut blocked = mem::zeroed();
        libc::sigaddset(&mut blocked, libc::SIGCONT);
        libc::sigaddset(&mut blocked, libc::SIGCHLD);
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, std::ptr::null_mut());
    }
    panic::set_hook(Box::new(|panic| {
        if !panic.payload().is::<Planned>() {
            let stack = std::backtrace::Backtrace::force_capture();
            fail(format_args!("{panic}\n{stack}"));
        }
    }));
    thread::spawn(|| {
        loop {
            let before = Instant::now();
            thread::sleep(STEP);
            NOW_NS.fetch_add(
                before.elapsed().min(LONGEST_STEP).as_nanos() as u64,
                Relaxed,
            );
            let jobs = JOBS.lock().unwrap();
            if let Some((_, name)) = jobs.values().find(|job| now() - job.0 > PATIENCE) {
                hung(name);
            }
        }
    });
}

pub fn watched<R>(name: &str, job: impl FnOnce() -> R) -> R {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let (number, entry) = (NEXT.fetch_add(1, Relaxed), (now(), name.into()));
    JOBS.lock().unwrap().insert(number, entry);
    let result = job();
    JOBS.lock().unwrap().remove(&number);
    result
}

/// Shows every thread's stack, where there is a `gdb`.
fn hung(name: &str) -> ! {
    // SAFETY: `alarm` takes any number. It ends the process should the allocator be what hangs.
    unsafe { libc::alarm(120) };
    println!("hung={name}");
    let pid = process::id().to_string();
    let commands = ["-batch", "-nx", "-p", &pid, "-ex", "thread apply all bt"];
    _ = Command::new("gdb")
        .args(commands)
        .env_remove("DEBUGINFOD_URLS")
        .status();
    fail(format_args!("{name} hung"))
}

pub fn fail(why: Arguments<'_>) -> ! {
    println!("verdict=failed: {why}");
    // SAFETY: `_exit` takes any status. Exit handlers might hang.
    unsafe { libc::_exit(1) }
}
