//! Notices that a forked child has left its session, and so may be a daemon.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// Set by `setsid` in a forked child, and inherited by its own children until one of them records.
static DETACHED: AtomicBool = AtomicBool::new(false);
/// Takes up the recordings of the parent.
pub static RESUME: OnceLock<fn()> = OnceLock::new();

pub fn set_detached(detached: bool) {
    DETACHED.store(detached, SeqCst);
}

pub fn is_detached() -> bool {
    DETACHED.load(SeqCst)
}

/// Called as a forked child allocates or starts a thread. One that is about to `exec` does neither.
#[cold]
pub fn resume_if_detached() {
    if is_detached() {
        RESUME.get().inspect(|resume| resume());
    }
}
