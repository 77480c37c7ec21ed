//! The one thread that keeps every recording's schedule, and ends them all with the process.
//!
//! It exists only while some recording needs it, and sleeps until a step is due.

use std::sync::{Arc, Mutex, Once};
use std::time::{Duration, Instant};

use profiled_spec::Signal;

use super::Live;
use super::running::Next;
use crate::capture::exit;
use crate::thread_state::{self, Worker};
use crate::{Error, lock, sys};

/// The time that the program has to install its own handlers of SIGINT and SIGTERM.
/// `ctrlc::try_set_handler` fails if it finds ours.
const GRACE: Duration = Duration::from_millis(200);
/// How long the thread sleeps when nothing is due.
const IDLE: Duration = Duration::from_secs(86_400);

/// Each stays here until its files are complete, so that `exit` can wait for them. Never locked
/// during a write.
static RECORDINGS: Mutex<Vec<Arc<Live>>> = Mutex::new(Vec::new());
/// Locked while the thread starts or stops, and never by the thread itself.
static THREAD: Mutex<Option<Worker>> = Mutex::new(None);

/// Looks after `live` until [`remove`], or the end of the process.
pub(super) fn add(live: &Arc<Live>) {
    static AT_EXIT: Once = Once::new();
    AT_EXIT.call_once(|| exit::at_exit(on_exit));
    let mut thread = lock(&THREAD);
    lock(&RECORDINGS).push(live.clone());
    if thread.is_some() {
        return exit::WAKE.notify();
    }
    let started = Instant::now();
    let chore = Box::new(move || round(GRACE.checked_sub(started.elapsed())).min(IDLE));
    match Worker::start("profiled-writer", &exit::WAKE, Duration::ZERO, chore) {
        Ok(worker) => {
            *thread = Some(worker);
            exit::attend(true);
        }
        Err(cause) => {
            let error = Error::io(
                format_args!("start the thread that writes periods and checkpoints"),
                &cause,
            );
            live.errors
                .report(error.advising("files are written only at the end"));
        }
    }
}

/// Forgets a recording that has ended. The last one takes the thread and the handlers with it.
pub(super) fn remove(live: &Arc<Live>) {
    let mut thread = lock(&THREAD);
    let mut recordings = lock(&RECORDINGS);
    recordings.retain(|other| !Arc::ptr_eq(other, live));
    if !recordings.iter().any(|other| other.wants_termination()) {
        exit::watch_termination(false);
    }
    if recordings.is_empty() && thread.is_some() {
        drop(recordings);
        exit::attend(false);
        *thread = None;
        exit::let_die();
    }
}

/// Takes a step of each recording, and gives the time until the next. `grace` is what is left of it.
fn round(grace: Option<Duration>) -> Duration {
    let recordings = {
        let recordings = lock(&RECORDINGS);
        if grace.is_none() {
            exit::watch_termination(recordings.iter().any(|live| live.wants_termination()));
        }
        recordings.clone()
    };
    if exit::is_dying() {
        recordings.iter().for_each(|live| live.save_addresses());
        end_all(true);
        exit::let_die();
    }
    for signal in [Signal::Usr1, Signal::Usr2] {
        if exit::take_files_asked(signal) {
            let asked = recordings.iter().filter(|live| live.signal == Some(signal));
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
            std::process::abort()
        }
    }
}

fn end_all(died: bool) {
    let recordings = lock(&RECORDINGS).clone();
    recordings.iter().for_each(|live| live.end(died));
}

extern "C" fn on_exit() {
    if !sys::in_forked_child() {
        let _own = thread_state::own_work();
        end_all(exit::is_dying());
        // A signal that we held back would have ended the program before it got here.
        exit::let_die();
    }
}
