//! Runs background work on a stand-in for an interrupted thread, and waits for it within limits.
//!
//! Runs in signal handlers: it only uses atomics and system calls.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use super::heap::private;
use crate::say;
use crate::sys::{clock, fork};
use crate::thread_state::worker;

/// Work that has used no CPU time for this long is stuck. A pipe's reader is given less.
const STUCK: Duration = Duration::from_secs(6);
const LONGEST: Duration = Duration::from_secs(60);

/// Set while the interrupted thread may be inside the loader, or hold its lock.
pub static LOADER_BUSY: AtomicBool = AtomicBool::new(false);

/// Returns a function that says, given the id of the thread at work, whether to wait on.
pub fn patience() -> impl FnMut(u32) -> bool {
    let began = clock::now_ns();
    let (mut cpu_ns, mut moved) = (0, began);
    move |tid| {
        let (now, used) = (clock::now_ns(), clock::thread_cpu_ns(tid).unwrap_or(0));
        // A wait for a lock may wake now and then, which takes some microseconds.
        if used > cpu_ns + 20_000_000 {
            (cpu_ns, moved) = (used, now);
        }
        now - moved < STUCK.as_nanos() as u64 && now - began < LONGEST.as_nanos() as u64
    }
}

/// Does the chores of a single-threaded program. False if no stand-in can be had. Signals are blocked.
pub fn run(keeps_waiting: &mut dyn FnMut(u32) -> bool) -> bool {
    let claimed_all = private::claim_all(true);
    let finished = worker::run_chores_by_stand_in(keeps_waiting);
    private::claim_all(claimed_all);
    if finished == Some(false) {
        give_up("profiled: recording has stopped, as writing its files made no progress\n");
    }
    finished.is_some()
}

/// The same from the sampling handler, which has interrupted code that may be the loader's.
pub fn run_after_sample(may_be_in_loader: bool) {
    LOADER_BUSY.store(may_be_in_loader, SeqCst);
    run(&mut patience());
    LOADER_BUSY.store(false, SeqCst);
}

/// Ends all profiling, and says why in a whole line.
pub fn give_up(line: &str) {
    fork::give_up();
    say::print(line);
}
