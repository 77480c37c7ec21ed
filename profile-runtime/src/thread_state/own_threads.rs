//! Starts the profiler's threads, and knows which they are.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::apart;
use super::local::Local;
use super::own::own_work;
use crate::sys::{clock, ending, os, stand_in, tasks};
use crate::{lock, say};

struct OwnThreads {
    running: Vec<u32>,
    /// The CPU time of our threads that have exited, and of our work on the program's threads.
    past_cpu_ns: u64,
}

static THREADS: Mutex<OwnThreads> = Mutex::new(OwnThreads {
    running: Vec::new(),
    past_cpu_ns: 0,
});

/// Threads of ours that have been spawned and are not yet listed.
static STARTING: AtomicU32 = AtomicU32::new(0);

/// Lists a thread of ours for as long as it runs.
pub(super) struct Listing(u32);

impl Listing {
    /// Lists the calling thread.
    pub(super) fn new() -> Self {
        let tid = os::thread_id();
        lock(&THREADS).running.push(tid);
        Self(tid)
    }
}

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
    // The thread that a stand-in has interrupted, or that has been stopped, may be inside libc.
    if stand_in::is_caller() || ending::is_fatal() {
        return Err(io::ErrorKind::Unsupported.into());
    }
    #[cfg(unix)]
    os::check_room_for_thread()?;
    let builder = thread::Builder::new().name(name.into()).stack_size(2 << 20);
    // std allocates on the new thread before it runs any of this.
    let starting = apart::SlowPath::new();
    let work = move || {
        work_for_profiler();
        tasks::set_interruptible(true);
        let _slow_path = starting;
        #[cfg(all(portable, unix))]
        crate::sys::thread_key::thread_is_known(true);
        let _listing = Listing::new();
        STARTING.fetch_sub(1, SeqCst);
        contained(work);
    };
    STARTING.fetch_add(1, SeqCst);
    // A thread inherits its mask, so blocking here leaves it no moment without one.
    let spawned = os::without_signals(|| {
        // A fatal signal would stop it as one of the program's, until it has declared itself.
        tasks::set_interruptible(false);
        builder.spawn(work)
    });
    spawned.inspect_err(|_| _ = STARTING.fetch_sub(1, SeqCst))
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
    let local = Local::get();
    if local.is_ours.replace(1) == 0 {
        local.own.add(1);
        local.private.set(apart::ROUTES.load(SeqCst));
    }
}

/// Whether the caller is a thread that we started.
pub fn is_caller_ours() -> bool {
    Local::get().is_ours.get() != 0 || stand_in::is_caller()
}

/// A bug of ours costs profile data, and never the program. `None` after a panic.
pub fn contained<R>(work: impl FnOnce() -> R) -> Option<R> {
    let result = catch_unwind(AssertUnwindSafe(work)).ok();
    if result.is_none() {
        say::warn(format_args!(
            "some data is lost after a panic in the profiler; please report it"
        ));
    }
    result
}

/// In a daemon, which has none of the threads that its parent had.
pub(super) fn forget_all() {
    *lock(&THREADS) = OwnThreads {
        running: Vec::new(),
        past_cpu_ns: 0,
    };
    STARTING.store(0, SeqCst);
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
    let mut threads = tasks::all();
    threads.retain(|&tid| !is_own_thread(tid));
    threads
}
