//! A forked child inherits our locks, perhaps held, and none of our threads. So it records nothing.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::*};
use std::time::Duration;

use crate::sys::os::nap;

const STEP: Duration = Duration::from_micros(100);

static IN_CHILD: AtomicBool = AtomicBool::new(false);
/// Threads that are forking.
static FORKING: AtomicU32 = AtomicU32::new(0);
/// Threads in [`holding_off_forks`].
static HOLDING: AtomicU32 = AtomicU32::new(0);

/// Whether this process was forked from one that has recorded. If so, take no lock of ours.
#[inline]
pub fn in_forked_child() -> bool {
    IN_CHILD.load(Relaxed)
}

/// Has `forget` called in each forked child. It may only touch atomics.
pub fn watch(forget: extern "C" fn()) {
    extern "C" fn before() {
        FORKING.fetch_add(1, SeqCst);
        // Bounded, as the holder may itself be waiting for this thread.
        for _ in (0..2000).take_while(|_| HOLDING.load(SeqCst) != 0) {
            nap(STEP);
        }
    }
    extern "C" fn in_parent() {
        FORKING.fetch_sub(1, SeqCst);
    }
    extern "C" fn in_child() {
        IN_CHILD.store(true, Relaxed);
        FORKING.store(0, SeqCst);
        HOLDING.store(0, SeqCst);
    }
    // SAFETY: the handlers only touch atomics and sleep, and their code stays loaded.
    unsafe {
        libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child));
        libc::pthread_atfork(None, None, Some(forget));
    }
}

/// Runs `work` while no thread forks, for a lock of libc's that a child would inherit held.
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
