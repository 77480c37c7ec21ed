//! Whether the process is ending, so that the program's threads may be stopped at any point.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

static UNDER_WAY: AtomicBool = AtomicBool::new(false);
static FATAL: AtomicBool = AtomicBool::new(false);

/// While this is true, take no lock that a thread of the program may hold.
pub fn is_under_way() -> bool {
    UNDER_WAY.load(SeqCst)
}

pub fn set_under_way(on: bool) {
    UNDER_WAY.store(on, SeqCst);
}

/// Whether a signal has killed the program, which must do nothing more.
#[inline]
pub fn is_fatal() -> bool {
    FATAL.load(SeqCst)
}

pub fn set_fatal() {
    FATAL.store(true, SeqCst);
}
