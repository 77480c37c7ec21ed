//! Ways to wait for another thread that work in a signal handler.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::*};
use std::time::Duration;

use super::{clock, os};

/// Set by every notification, for work that has no thread to wake.
pub static ANY_NOTIFIED: AtomicBool = AtomicBool::new(false);

/// Wakes one sleeping thread, from anywhere.
pub struct Notify(AtomicU32);

impl Notify {
    pub const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    pub fn notify(&self) {
        if self.0.load(Relaxed) == 0 && self.0.swap(1, Release) == 0 {
            ANY_NOTIFIED.store(true, Release);
            os::wake(&self.0);
        }
    }

    /// Whether it has been notified since the last call or wait.
    pub fn take(&self) -> bool {
        self.0.swap(0, AcqRel) != 0
    }

    /// Returns once it has been notified or `timeout` has passed.
    pub fn wait(&self, timeout: Duration) {
        let _errno = os::keep_errno();
        os::wait_while_zero(&self.0, timeout);
        self.take();
    }
}

/// Polls `done` for up to `limit`, and returns its last answer.
pub fn wait_until(limit: Duration, done: impl Fn() -> bool) -> bool {
    const STEP: Duration = Duration::from_micros(100);
    let mut deadline = None;
    while !done() {
        let now = clock::now_ns();
        if now > *deadline.get_or_insert(now + limit.as_nanos() as u64) {
            return false;
        }
        os::nap(STEP);
    }
    true
}
