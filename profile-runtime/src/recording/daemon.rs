//! Starts the recordings again in a daemon: a forked child that has left its session, and outlives
//! the process that recorded.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{process, writer};
use crate::sys::notify::Notify;
use crate::sys::{fork, tasks};
use crate::thread_state::{self, Worker, apart, daemon, worker};
use crate::{capture, collect, say};

/// The process that has the files and the ports.
static RECORDER: AtomicU32 = AtomicU32::new(0);
/// Waits for that process to end.
static HEIR: Mutex<Option<Worker>> = Mutex::new(None);

/// Says that this process records.
pub(super) fn watch() {
    RECORDER.store(std::process::id(), Relaxed);
    daemon::RESUME.get_or_init(|| resume);
}

fn resume() {
    if !fork::resume_in_child() {
        // Comes here at each allocation. A child that is about to `exec` makes few, and is told nothing.
        static ALLOCATIONS: AtomicU32 = AtomicU32::new(0);
        if ALLOCATIONS.fetch_add(1, Relaxed) == 1000 {
            daemon::set_detached(false);
            say::print(
                "profiled: the daemon is not recorded, as it forked while the profiler was at work\n",
            );
        }
        return;
    }
    apart(|| {
        static WAKE: Notify = Notify::new();
        thread_state::forget_parents_threads();
        collect::forget_parents_state();
        let recordings = writer::forget_parents_state();
        process::prepare(&recordings.iter().map(|it| &it.plan).collect::<Vec<_>>());
        let began = Instant::now();
        let chore = Box::new(move || {
            if tasks::has_process_ended(RECORDER.load(Relaxed)) {
                inherit();
            }
            (began.elapsed() / 8).clamp(Duration::from_millis(2), Duration::from_secs(1))
        });
        capture::tick_for_chores(worker::is_single_threaded());
        let mut heir = HEIR.lock();
        match Worker::start_lazily("profiled-daemon", &WAKE, Duration::ZERO, chore) {
            Ok(worker) => std::mem::forget(heir.replace(worker)),
            Err(cause) => say::warn(format_args!("the daemon is not recorded: {cause}")),
        }
    });
}

fn inherit() {
    daemon::set_detached(false);
    watch();
    crate::sink::file::forget_parents_names();
    for live in writer::recordings() {
        live.run_again();
        writer::add(&live);
    }
    *HEIR.lock() = None;
}
