//! A chore that is done again and again, in the background.
//!
//! A second thread makes glibc's `malloc` take its locks for good, and some programs must have only
//! one. So while the program is single-threaded a worker may have no thread: its chore is done when
//! the program allocates or is sampled, and it gets a thread when the process gets any other.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::*};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use super::apart::{Routing, apart};
use super::local::Local;
use super::own::own_work;
use super::own_threads::{Listing, contained, spawn};
use crate::sys::notify::{ANY_NOTIFIED, Notify, wait_until};
use crate::sys::{clock, fork, in_forked_child, os, stand_in};
use crate::{lock, say};

/// The pause after a chore that has panicked.
const AFTER_PANIC: Duration = Duration::from_secs(1);

/// Whether workers that can do without a thread get none.
static SINGLE_THREADED: AtomicBool = AtomicBool::new(false);
static THREADLESS: Mutex<Vec<Arc<Shared>>> = Mutex::new(Vec::new());
/// The ticks at which the next of their chores is due.
static NEXT_DUE: AtomicU64 = AtomicU64::new(u64::MAX);
/// Set while their chores are done.
static BUSY: AtomicBool = AtomicBool::new(false);

/// Returns the time until it is due again.
pub type Chore = Box<dyn FnMut() -> Duration + Send>;

/// Stops, and is waited for, when dropped.
pub struct Worker(Arc<Shared>);

struct Shared {
    name: &'static str,
    wake: &'static Notify,
    chore: Mutex<Chore>,
    /// In ticks.
    due: AtomicU64,
    /// The id of its thread, once that has begun.
    tid: AtomicU64,
    stop: AtomicBool,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Worker {
    /// Waits for `first`, and from then on for as long as `chore` returns. `wake` cuts a wait short.
    pub fn start(
        name: &'static str,
        wake: &'static Notify,
        first: Duration,
        chore: Chore,
    ) -> io::Result<Self> {
        let worker = Self::new(name, wake, first, chore);
        worker.0.spawn().map(|()| worker)
    }

    /// The same, for a chore that can wait for the program to run.
    pub fn start_lazily(
        name: &'static str,
        wake: &'static Notify,
        first: Duration,
        chore: Chore,
    ) -> io::Result<Self> {
        let mut threadless = lock(&THREADLESS);
        if !is_single_threaded() {
            drop(threadless);
            return Self::start(name, wake, first, chore);
        }
        let worker = Self::new(name, wake, first, chore);
        NEXT_DUE.fetch_min(worker.0.due.load(Relaxed), Relaxed);
        threadless.push(worker.0.clone());
        Ok(worker)
    }

    fn new(name: &'static str, wake: &'static Notify, first: Duration, chore: Chore) -> Self {
        Self(Arc::new(Shared {
            name,
            wake,
            chore: Mutex::new(chore),
            due: due_in(first).into(),
            tid: 0.into(),
            stop: false.into(),
            thread: Mutex::default(),
        }))
    }
}

fn due_in(pause: Duration) -> u64 {
    clock::ticks().saturating_add(clock::to_ticks(pause))
}

impl Shared {
    fn spawn(self: &Arc<Self>) -> io::Result<()> {
        let this = self.clone();
        let thread = spawn(self.name, move || {
            this.tid.store(Local::get().tid().into(), SeqCst);
            while !this.stop.load(SeqCst) {
                let left = this.due.load(Relaxed).saturating_sub(clock::ticks());
                this.wake.wait(Duration::from_nanos(clock::to_ns(left)));
                this.run();
            }
        })?;
        *lock(&self.thread) = Some(thread);
        Ok(())
    }

    /// Forks wait a while for it, so that a daemon finds our locks free.
    fn run(&self) {
        if in_forked_child() {
            self.stop.store(true, SeqCst);
        } else if !self.stop.load(SeqCst) {
            let _locks = fork::MayHoldLocks::new(true);
            let pause = contained(&mut *lock(&self.chore));
            self.due
                .store(due_in(pause.unwrap_or(AFTER_PANIC)), Relaxed);
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.0.stop.store(true, SeqCst);
        lock(&THREADLESS).retain(|it| !Arc::ptr_eq(it, &self.0));
        let Some(thread) = lock(&self.0.thread).take() else {
            return;
        };
        self.0.wake.notify();
        // No thread begins while a library's constructor runs, and the caller may be one. A thread
        // that begins later ends at once.
        let tid = || self.0.tid.load(SeqCst);
        if wait_until(Duration::from_secs(1), || tid() != 0)
            && tid() != u64::from(Local::get().tid())
        {
            os::join(thread);
        }
    }
}

pub fn is_single_threaded() -> bool {
    SINGLE_THREADED.load(SeqCst)
}

/// Call this if the process has one thread, and our work doesn't need the program's allocator.
pub fn stay_single_threaded() {
    SINGLE_THREADED.store(stand_in::IS_POSSIBLE, SeqCst);
}

/// Gives every worker a thread, now and from now on.
pub fn use_threads() {
    if !is_single_threaded() || in_forked_child() {
        return;
    }
    apart(|| {
        let mut threadless = lock(&THREADLESS);
        SINGLE_THREADED.store(false, SeqCst);
        NEXT_DUE.store(u64::MAX, Relaxed);
        let workers = std::mem::take(&mut *threadless);
        drop(threadless);
        if let Err(cause) = workers.iter().try_for_each(Shared::spawn) {
            say::warn(format_args!(
                "can't start a thread, so samples may be lost: {cause}"
            ));
        }
    });
}

/// Whether a chore waits for the calling thread, which holds no lock of ours. For a signal handler too.
#[inline]
pub fn is_chore_due() -> bool {
    SINGLE_THREADED.load(Relaxed)
        && (ANY_NOTIFIED.load(Relaxed) || clock::ticks() >= NEXT_DUE.load(Relaxed))
        && !in_forked_child()
        && !fork::is_forking()
}

/// Does the chores that are due, on the calling thread.
pub fn run_chores() {
    exclusively(|| say::without_logger(|| apart(run_due)));
}

/// The same through a stand-in, for a thread that may be anywhere. See [`stand_in::run`].
pub fn run_chores_by_stand_in(keeps_waiting: &mut dyn FnMut(u32) -> bool) -> Option<bool> {
    fn work() {
        let _listing = Listing::new();
        run_due();
    }
    exclusively(|| {
        let (_own, _routing, _) = (own_work(), Routing::private(), Local::get().tid());
        stand_in::run(work, keeps_waiting)
    })?
}

fn exclusively<R>(work: impl FnOnce() -> R) -> Option<R> {
    let result = (!BUSY.swap(true, Acquire)).then(work)?;
    BUSY.store(false, Release);
    Some(result)
}

fn run_due() {
    ANY_NOTIFIED.store(false, SeqCst);
    let workers = lock(&THREADLESS).clone();
    for worker in workers {
        if worker.wake.take() || clock::ticks() >= worker.due.load(Relaxed) {
            worker.run();
        }
    }
    let next = lock(&THREADLESS)
        .iter()
        .map(|it| it.due.load(Relaxed))
        .min();
    NEXT_DUE.store(next.unwrap_or(u64::MAX), Relaxed);
}

/// In a daemon, which starts afresh.
pub(super) fn forget_all() {
    std::mem::forget(std::mem::take(&mut *lock(&THREADLESS)));
    SINGLE_THREADED.store(false, SeqCst);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chore_that_panics_is_done_again() {
        static WAKE: Notify = Notify::new();
        let (sender, runs) = std::sync::mpsc::channel();
        let chore = move || {
            sender.send(()).unwrap();
            panic!("on purpose")
        };
        let _worker = Worker::start("profiled-test", &WAKE, Duration::ZERO, Box::new(chore));
        runs.recv().unwrap();
        WAKE.notify();
        runs.recv().unwrap();
    }
}
