//! A forked child inherits our locks, perhaps held, and none of our threads. So it records nothing,
//! unless it turns out to be a daemon and no lock was held.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::*};
use std::time::Duration;

use crate::sys::os::nap;

const STEP: Duration = Duration::from_micros(100);

static IN_CHILD: AtomicBool = AtomicBool::new(false);
/// Whether a lock of ours may be held by a thread that is gone.
static LOCKS_LOST: AtomicBool = AtomicBool::new(false);
static FORGET: std::sync::OnceLock<fn()> = std::sync::OnceLock::new();
/// Threads that are forking.
static FORKING: AtomicU32 = AtomicU32::new(0);
/// Threads that forks wait for.
static HOLDING: AtomicU32 = AtomicU32::new(0);
/// How many of the [`MayHoldLocks`] that live are not waited for.
static WORKING: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// Whether this thread is one of [`FORKING`], and whether it is one of [`HOLDING`].
    static FORKS: Cell<bool> = const { Cell::new(false) };
    static HOLDS: Cell<bool> = const { Cell::new(false) };
}

/// Whether a thread is forking, and so holds the lock of the private heap.
pub fn is_forking() -> bool {
    FORKING.load(SeqCst) != 0
}

/// Gives up what the calling thread holds for its fork, if it is in the middle of one.
pub extern "C" fn end_fork() {
    if FORKS.replace(false) {
        #[cfg(not(portable))]
        crate::sys::private_heap::unlock();
        FORKING.fetch_sub(1, SeqCst);
    }
}

/// Whether this process was forked from one that has recorded, or has had to [`give_up`]. If so,
/// take no lock of ours.
#[inline]
pub fn in_forked_child() -> bool {
    IN_CHILD.load(Relaxed)
}

/// Has `forget` called in each forked child. It may only touch atomics.
pub fn watch(forget: fn()) {
    FORGET.get_or_init(|| forget);
    extern "C" fn before() {
        FORKING.fetch_add(1, SeqCst);
        // Bounded, as the holder may itself be waiting for this thread.
        for _ in (0..2000).take_while(|_| HOLDING.load(SeqCst) != 0) {
            nap(STEP);
        }
        #[cfg(not(portable))]
        crate::sys::private_heap::lock();
        FORKS.set(true);
    }
    extern "C" fn in_child() {
        end_fork();
        FORKING.store(0, SeqCst);
        let at_work = HOLDING.swap(0, SeqCst) + WORKING.load(SeqCst);
        LOCKS_LOST.fetch_or(at_work != 0, Relaxed);
        stop_collecting();
    }
    // SAFETY: the handlers only touch atomics and sleep, and their code stays loaded.
    unsafe { libc::pthread_atfork(Some(before), Some(end_fork), Some(in_child)) };
}

fn stop_collecting() {
    IN_CHILD.store(true, Relaxed);
    FORGET.get().inspect(|forget| forget());
}

/// Ends all profiling, after a thread of ours has been lost with whatever locks it held.
pub fn give_up() {
    LOCKS_LOST.store(true, Relaxed);
    stop_collecting();
}

/// Lets a forked child take our locks again. False if one of them may be held for ever.
pub fn resume_in_child() -> bool {
    !LOCKS_LOST.load(Relaxed) && IN_CHILD.swap(false, SeqCst)
}

/// Runs `work` while no thread forks, for locks that a child would inherit held.
pub fn holding_off_forks<R>(work: impl FnOnce() -> R) -> R {
    let _locks = MayHoldLocks::new(true);
    work()
}

/// A child that is forked while it lives takes none of our locks again.
pub struct MayHoldLocks {
    holds_off_forks: bool,
}

impl MayHoldLocks {
    /// With `holds_off_forks`, it waits for the forks under way, and later ones wait for it.
    #[inline]
    pub fn new(holds_off_forks: bool) -> Self {
        // An inner one that made way for a fork would keep it waiting for the outer one.
        let holds_off_forks = holds_off_forks && !HOLDS.replace(true);
        if holds_off_forks {
            hold_off();
        } else {
            WORKING.fetch_add(1, SeqCst);
        }
        Self { holds_off_forks }
    }
}

impl Drop for MayHoldLocks {
    #[inline]
    fn drop(&mut self) {
        if self.holds_off_forks {
            HOLDS.set(false);
            HOLDING.fetch_sub(1, SeqCst);
        } else {
            WORKING.fetch_sub(1, SeqCst);
        }
    }
}

#[inline(never)]
fn hold_off() {
    HOLDING.fetch_add(1, SeqCst);
    // Bounded, as the fork may itself be waiting for this thread.
    for _ in (0..2000).take_while(|_| is_forking()) {
        HOLDING.fetch_sub(1, SeqCst);
        nap(STEP);
        HOLDING.fetch_add(1, SeqCst);
    }
}
