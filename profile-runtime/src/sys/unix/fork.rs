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
/// Threads in [`holding_off_forks`].
static HOLDING: AtomicU32 = AtomicU32::new(0);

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
    }
    extern "C" fn in_parent() {
        #[cfg(not(portable))]
        crate::sys::private_heap::unlock();
        FORKING.fetch_sub(1, SeqCst);
    }
    extern "C" fn in_child() {
        in_parent();
        FORKING.store(0, SeqCst);
        LOCKS_LOST.fetch_or(HOLDING.swap(0, SeqCst) != 0, Relaxed);
        stop_collecting();
    }
    // SAFETY: the handlers only touch atomics and sleep, and their code stays loaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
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
    thread_local!(static HOLDS: Cell<bool> = const { Cell::new(false) });
    // An inner call that made way for a fork would keep it waiting for the outer one.
    if HOLDS.replace(true) {
        return work();
    }
    HOLDING.fetch_add(1, SeqCst);
    // Bounded, as the fork may itself be waiting for this thread.
    for _ in (0..2000).take_while(|_| FORKING.load(SeqCst) != 0) {
        HOLDING.fetch_sub(1, SeqCst);
        nap(STEP);
        HOLDING.fetch_add(1, SeqCst);
    }
    let result = work();
    HOLDING.fetch_sub(1, SeqCst);
    HOLDS.set(false);
    result
}
