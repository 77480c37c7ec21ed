//! Keeps the profiler's own work out of the profiles.

use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst, compiler_fence};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::local::Local;
use crate::lock;
use crate::sys::{clock, os};

/// While it lives, the thread's allocations and waits go unrecorded, and its CPU time is the
/// profiler's. It leaves `errno` as it found it.
#[must_use]
pub struct OwnWork {
    local: &'static Local,
    counts: [u64; 3],
    _errno: os::KeepErrno,
    #[cfg(windows)]
    _sign: Option<crate::sys::Sign>,
}

/// Declares that the calling thread works for the profiler. Guards nest.
#[inline]
pub fn own_work() -> OwnWork {
    let local = Local::get();
    local.own.add(1);
    compiler_fence(SeqCst);
    let counts = local.heap.counts();
    OwnWork {
        local,
        counts,
        _errno: crate::sys::os::keep_errno(),
        #[cfg(windows)]
        _sign: crate::sys::Sign::put_up(local.tid()),
    }
}

impl Drop for OwnWork {
    #[inline]
    fn drop(&mut self) {
        self.local.heap.rewind(self.counts);
        compiler_fence(SeqCst);
        self.local.own.sub(1);
    }
}

struct OwnThreads {
    running: Vec<u32>,
    /// Of those that have exited, and what was claimed on the program's threads.
    past_cpu_ns: u64,
}

static THREADS: Mutex<OwnThreads> = Mutex::new(OwnThreads {
    running: Vec::new(),
    past_cpu_ns: 0,
});

/// Threads of ours that have been spawned and are not yet listed.
static STARTING: AtomicU32 = AtomicU32::new(0);

/// Lists a thread of ours for as long as it runs.
struct Listing(u32);

impl Drop for Listing {
    fn drop(&mut self) {
        let mut threads = lock(&THREADS);
        threads.running.retain(|&tid| tid != self.0);
        threads.past_cpu_ns += clock::thread_cpu_ns(0).unwrap_or(0);
    }
}

/// Starts a thread of the profiler. It takes none of the program's signals.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    spawn_boxed(name, Box::new(work))
}

fn spawn_boxed(name: &str, work: Box<dyn FnOnce() + Send>) -> io::Result<JoinHandle<()>> {
    let _own = own_work();
    #[cfg(unix)]
    os::check_room_for_thread()?;
    let builder = thread::Builder::new().name(name.into()).stack_size(2 << 20);
    let work = move || {
        work_for_profiler();
        #[cfg(all(portable, unix))]
        crate::sys::thread_key::thread_is_known(true);
        let listing = Listing(Local::get().tid());
        lock(&THREADS).running.push(listing.0);
        STARTING.fetch_sub(1, SeqCst);
        work();
    };
    STARTING.fetch_add(1, SeqCst);
    // A thread inherits its mask, so blocking here leaves it no moment without one.
    os::without_signals(|| builder.spawn(work)).inspect_err(|_| _ = STARTING.fetch_sub(1, SeqCst))
}

/// Whether the caller is a new thread of ours, still in std's start-up code, which allocates.
/// Until it can declare itself, only its mask tells it from the program's threads.
pub fn is_starting() -> bool {
    STARTING.load(SeqCst) != 0 && os::is_without_signals()
}

/// Gives threads of ours that are starting up to a second to be listed.
pub fn wait_until_listed() {
    for _ in (0..1000).take_while(|_| STARTING.load(SeqCst) != 0) {
        thread::sleep(Duration::from_millis(1));
    }
}

/// All that the calling thread does from now on is the profiler's work.
pub fn work_for_profiler() {
    Local::get().own.add(1);
}

pub fn is_own_thread(tid: u32) -> bool {
    lock(&THREADS).running.contains(&tid)
}

/// Counts as ours the CPU time that the calling thread has used since its clock read `cpu_ns`, and
/// returns it.
pub fn claim_cpu_since(cpu_ns: u64) -> u64 {
    let used = clock::thread_cpu_ns(0).map_or(0, |now| now.saturating_sub(cpu_ns));
    lock(&THREADS).past_cpu_ns += used;
    used
}

/// The CPU time that all threads of ours have ever used.
pub fn own_threads_cpu_ns() -> u64 {
    let threads = lock(&THREADS);
    let running = threads
        .running
        .iter()
        .filter_map(|&tid| clock::thread_cpu_ns(tid));
    running.sum::<u64>() + threads.past_cpu_ns
}

/// The ids of the process's threads, ours left out. Empty without `/proc`.
pub fn program_threads() -> Vec<u32> {
    let mut threads = crate::sys::tasks::all();
    threads.retain(|&tid| !is_own_thread(tid));
    threads
}
