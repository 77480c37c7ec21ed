//! Wakes the drain thread, and holds up the threads that make events faster than it reads them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use crate::sys::notify::{Notify, wait_until};

use crate::thread_state::{own_threads, worker};

/// Wakes the drain thread.
pub static DRAIN: Notify = Notify::new();

/// Makes the program wait for the drain thread, but only once if that thread is stuck.
pub struct Stall(AtomicBool);

impl Stall {
    pub const fn new() -> Self {
        Self(AtomicBool::new(false))
    }

    /// Whether there is room now.
    pub fn wait_until(&self, has_room: impl Fn() -> bool) -> bool {
        let stuck = self.0.load(Relaxed);
        let room = has_room()
            || !stuck && {
                DRAIN.notify();
                if worker::is_chore_due() && !own_threads::is_caller_ours() {
                    worker::run_chores();
                }
                wait_until(Duration::from_secs(1), has_room)
            };
        if stuck == room {
            self.0.store(!room, Relaxed);
        }
        room
    }
}
