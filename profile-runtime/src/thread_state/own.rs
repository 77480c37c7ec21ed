//! Keeps the profiler's own work out of the profiles.

use std::sync::OnceLock;
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

use super::local::Local;
use crate::sys::{ending, fork, os};

/// Where a thread stops for good, once a fatal signal has come.
pub static STOP: OnceLock<fn()> = OnceLock::new();

/// While it lives, the thread's allocations and waits go unrecorded, and its CPU time is the
/// profiler's. It leaves `errno` as it found it.
#[must_use]
pub struct OwnWork {
    local: &'static Local,
    counts: [u64; 3],
    _errno: os::KeepErrno,
    _locks: fork::MayHoldLocks,
    #[cfg(windows)]
    _sign: Option<crate::sys::Sign>,
}

/// Declares that the calling thread works for the profiler. Guards nest.
#[inline]
pub fn own_work() -> OwnWork {
    let local = Local::get();
    if !local.does_own_work() {
        local.heap.allocs_before_own.set(local.heap.allocs.get());
        local.heap.bytes_before_own.set(local.heap.bytes.get());
        compiler_fence(SeqCst);
    }
    local.own.add(1);
    compiler_fence(SeqCst);
    let counts = local.heap.counts();
    OwnWork {
        local,
        counts,
        _errno: os::keep_errno(),
        _locks: fork::MayHoldLocks::new(local.is_ours.get() != 0),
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
        compiler_fence(SeqCst);
        if ending::is_fatal() {
            stop_unless_working();
        }
    }
}

/// Follows a fatal signal. A thread inside [`own_work`] may hold a lock that writing the files
/// needs, so it goes on until that work ends.
#[cold]
pub fn stop_unless_working() {
    if !Local::get().does_own_work() {
        STOP.get().inspect(|stop| stop());
    }
}
