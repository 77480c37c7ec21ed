//! What the collectors of macOS and Windows share.

pub mod hooks;
pub mod unwind;

use crate::thread_state::{self, is_own_thread, local::Local};

/// The list of modules is read only when names are wanted. But long work of ours begins with this call, and
/// the signal handler can tell that work only on a thread that is known.
pub fn follow_loader() {
    if !is_own_thread(Local::get().tid()) {
        thread_state::tidy_up_at_exit();
    }
}

/// Background work always has a thread.
pub fn tick_for_chores(_on: bool) {}

/// No daemon is noticed.
pub fn forget_parents_timers() {}
