//! The one worker that keeps every recording's schedule, and ends them all with the process.
//!
//! It exists only while some recording needs it, and sleeps until a step is due.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use profiled_spec::Signal;

use super::live::Live;
use super::process::HIDES_HANDLERS;
use super::running::Next;
use crate::Error;
use crate::capture::exit;
use crate::thread_state::{Worker, apart};

/// Where no hook hides our handlers, the time that the program has to install its own.
/// `ctrlc::try_set_handler` fails if it finds ours.
const GRACE: Duration = Duration::from_millis(200);
/// How long the thread sleeps when nothing is due.
const IDLE: Duration = Duration::from_secs(86_400);

/// Each stays here until its files are complete, so that `exit` can wait for them. Never locked
/// during a write.
static RECORDINGS: Mutex<Vec<Arc<Live>>> = Mutex::new(Vec::new());
/// Locked while the worker starts or stops, and never by the worker itself.
static WORKER: Mutex<Option<Worker>> = Mutex::new(None);

/// Looks after `live` until [`remove`], or the end of the process.
pub(super) fn add(live: &Arc<Live>) {
    let (mut worker, mut recordings) = (WORKER.lock(), RECORDINGS.lock());
    if !recordings.iter().any(|other| Arc::ptr_eq(other, live)) {
        recordings.push(live.clone());
    }
    if !live.needs_writer() {
        return;
    }
    exit::at_exit(|| apart(end_with_process));
    let grace = if HIDES_HANDLERS.load(Relaxed) {
        Duration::ZERO
    } else {
        GRACE
    };
    if worker.is_none() {
        let started = Instant::now();
        let chore = Box::new(move || round(grace.checked_sub(started.elapsed())).min(IDLE));
        match Worker::start_lazily("profiled-writer", &exit::WAKE, Duration::ZERO, chore) {
            Ok(started) => *worker = Some(started),
            Err(cause) => {
                let error = Error::io(
                    format_args!("start the thread that writes periods and checkpoints"),
                    &cause,
                );
                return live
                    .errors
                    .report(error.advising("files are written only at the end"));
            }
        }
        exit::attend(true);
    }
    if grace.is_zero() {
        watch_termination(&recordings);
    }
    exit::WAKE.notify();
}

/// Forgets a recording that has ended. The last one takes the worker and the handlers with it.
pub(super) fn remove(live: &Arc<Live>) {
    let (mut worker, mut recordings) = (WORKER.lock(), RECORDINGS.lock());
    recordings.retain(|other| !Arc::ptr_eq(other, live));
    if !recordings.iter().any(|other| other.wants_termination()) {
        exit::watch_termination(false);
    }
    if worker.is_some() && !recordings.iter().any(|other| other.needs_writer()) {
        drop(recordings);
        exit::attend(false);
        *worker = None;
        exit::let_end();
    }
}

pub(super) fn recordings() -> Vec<Arc<Live>> {
    RECORDINGS.lock().clone()
}

/// In a daemon, which has no writer. Returns the recordings, of which nothing runs now.
pub(super) fn forget_parents_state() -> Vec<Arc<Live>> {
    std::mem::forget(WORKER.lock().take());
    let recordings = recordings();
    recordings.iter().for_each(|it| it.forget_parents_state());
    recordings
}

fn watch_termination(recordings: &[Arc<Live>]) {
    exit::watch_termination(recordings.iter().any(|live| live.wants_termination()));
}

/// Takes a step of each recording, and gives the time until the next. `grace` is what is left of it.
fn round(grace: Option<Duration>) -> Duration {
    if exit::is_ending() {
        end_with_process();
    }
    if grace.is_none() {
        watch_termination(&RECORDINGS.lock());
    }
    let recordings = recordings();
    for signal in [Signal::Usr1, Signal::Usr2] {
        if exit::take_files_asked(signal) {
            let asked = recordings
                .iter()
                .filter(|live| live.plan.signal == Some(signal));
            asked.for_each(|live| live.flush_aloud());
        }
    }
    recordings
        .iter()
        .filter_map(|live| tick(live))
        .chain(grace)
        .min()
        .unwrap_or(IDLE)
}

/// Takes the recording's next step, and gives the time until the one after.
fn tick(live: &Live) -> Option<Duration> {
    match live.tick() {
        Next::Wait(wait) => wait,
        Next::End => {
            live.end(false);
            Some(Duration::ZERO)
        }
        Next::Abort(_allocation_waits) => {
            end_all(true);
            exit::attend(false);
            std::process::abort()
        }
    }
}

fn end_all(died: bool) {
    recordings().iter().for_each(|live| live.end(died));
}

fn end_with_process() {
    if exit::is_dying() {
        recordings().iter().for_each(|live| live.save_addresses());
    }
    end_all(exit::is_dying());
    exit::let_end();
}
