//! A recording as its guard, the writer and the exit handler share it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use profiled_spec::{Plan, Signal};

use super::running::{Next, Outcome, Running};
use crate::error::Errors;
use crate::sink::file::{Stage, shown};
use crate::sink::web;
use crate::{Error, lock, say};

pub(crate) struct Live {
    pub errors: Errors,
    pub(super) signal: Option<Signal>,
    signals: bool,
    quiet: bool,
    /// Set before the last write takes the lock, so that the writer need not wait to find out.
    ending: AtomicBool,
    /// Set once the files are complete.
    ended: AtomicBool,
    /// Held for the whole of each write: whoever else would end the recording waits for it.
    state: Mutex<State>,
    /// Outlasts `duration`, and goes with the guard.
    server: Mutex<Option<web::Server>>,
}

struct State {
    running: Option<Running>,
    outcome: Outcome,
}

impl Live {
    pub(super) fn new(plan: &Plan, mut running: Running, errors: Errors) -> Self {
        Self {
            errors,
            signal: plan.signal,
            signals: plan.signals,
            quiet: plan.quiet,
            ending: AtomicBool::new(false),
            ended: AtomicBool::new(false),
            server: Mutex::new(running.outlets.server.take()),
            state: Mutex::new(State {
                running: Some(running),
                outcome: Outcome::default(),
            }),
        }
    }

    /// Whether SIGINT and SIGTERM should wait for this recording's files.
    pub(super) fn wants_termination(&self) -> bool {
        self.signals && !self.ended.load(Relaxed)
    }

    pub(super) fn tick(&self) -> Next {
        if self.ending.load(Relaxed) {
            return Next::Wait(None);
        }
        // After a panic the schedule has moved on, so it is worth another look.
        self.with(&mut Running::tick)
            .unwrap_or(Next::Wait(Some(Duration::from_secs(1))))
    }

    /// Writes what there is so far.
    pub(crate) fn flush(&self, stage: Stage) -> Result<(), Error> {
        self.with(&mut |running| running.flush(stage).map(drop))
            .unwrap_or(Ok(()))
    }

    /// The same, and says which files.
    pub(super) fn flush_aloud(&self) {
        let paths = self.with(&mut |running| running.flush(Stage::Unfinished).unwrap_or_default());
        for path in paths.into_iter().flatten().filter(|_| !self.quiet) {
            say::warn(format_args!("wrote {}", shown(&path)));
        }
    }

    pub(super) fn save_addresses(&self) {
        self.with(&mut Running::save_addresses);
    }

    /// Returns once the files are complete, whichever thread writes them.
    pub(super) fn end(&self, died: bool) {
        self.ending.store(true, Relaxed);
        let mut state = lock(&self.state);
        if let Some(running) = state.running.take() {
            state.outcome = self.contained(|| running.end(died)).unwrap_or_default();
        }
        self.ended.store(true, Relaxed);
    }

    /// Ends the recording and its server, and gives what it holds.
    pub(super) fn finish(&self) -> Outcome {
        drop(lock(&self.server).take());
        self.end(false);
        std::mem::take(&mut lock(&self.state).outcome)
    }

    fn with<T>(&self, work: &mut dyn FnMut(&mut Running) -> T) -> Option<T> {
        let mut state = lock(&self.state);
        let running = state.running.as_mut()?;
        self.contained(|| work(running))
    }

    /// A bug of ours costs profile data, and never the program or the other recordings.
    fn contained<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let result = catch_unwind(AssertUnwindSafe(work));
        if result.is_err() {
            self.errors.report(Error::new(
                "a write was given up after a panic in the profiler; please report it",
            ));
        }
        result.ok()
    }
}
