//! A recording as its guard, the writer and the exit handler share it.

use std::net::SocketAddr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use profiled_spec::{Kind, Plan};

use super::calls::Calls;
use super::running::{Next, Outcome, Running};
use super::sinks::Sinks;
use crate::error::Errors;
use crate::sink::file::{Stage, shown};
use crate::sink::web;
use crate::thread_state::contained;
use crate::{Error, say};

pub(crate) struct Live {
    pub errors: Errors,
    pub(super) plan: Plan,
    calls: Option<&'static Calls>,
    /// Where it was started, which a daemon leaves.
    directory: std::path::PathBuf,
    /// Whether it has work for the writer, now or at the end of the process.
    needs_writer: AtomicBool,
    /// Set before the last write takes the lock, so that the writer need not wait to find out.
    ending: AtomicBool,
    /// Set once the files are complete.
    ended: AtomicBool,
    /// Held for the whole of each write: whoever else would end the recording waits for it.
    state: Mutex<State>,
    /// Outlasts `duration`, and goes with the guard.
    server: Mutex<Option<web::Server>>,
    /// The port that the server was given, which a daemon takes too.
    address: OnceLock<SocketAddr>,
}

#[derive(Default)]
struct State {
    running: Option<Running>,
    outcome: Outcome,
}

impl Live {
    pub(super) fn new(plan: &Plan, calls: Option<&'static Calls>, errors: Errors) -> Self {
        Self {
            errors,
            plan: plan.clone(),
            calls,
            directory: std::env::current_dir().unwrap_or_default(),
            needs_writer: AtomicBool::new(false),
            ending: AtomicBool::new(false),
            ended: AtomicBool::new(false),
            server: Mutex::default(),
            address: OnceLock::new(),
            state: Mutex::default(),
        }
    }

    /// Starts collecting.
    pub(super) fn run(&self, sinks: Sinks) -> Result<(), Error> {
        let mut running = Running::start(self.plan.clone(), sinks, self.calls, &self.errors)?;
        self.needs_writer.store(running.needs_writer(), Relaxed);
        let server = running.sinks.server.take();
        server.as_ref().map(|it| self.address.set(it.address()));
        *self.server.lock() = server;
        self.state.lock().running = Some(running);
        Ok(())
    }

    /// In a daemon. What its parent had is leaked, as its threads and descriptors are not there.
    pub(super) fn forget_parents_state(&self) {
        std::mem::forget((
            self.server.lock().take(),
            std::mem::take(&mut *self.state.lock()),
        ));
        self.needs_writer.store(false, Relaxed);
    }

    /// Follows [`Live::forget_parents_state`], unless the recording has ended.
    pub(super) fn run_again(&self) {
        let mut plan = self.plan.clone();
        plan.dir = Some(self.directory.join(plan.dir.unwrap_or_default()));
        plan.auth_file = plan.auth_file.map(|it| self.directory.join(it));
        for output in plan.outputs.iter_mut().filter(|it| it.kind == Kind::Web) {
            let host = profiled_spec::web_address(output.target.as_deref()).filter(|it| it.1 == 0);
            if let Some(address) = host.and(self.address.get()) {
                output.target = Some(address.to_string());
            }
        }
        if !self.ending.load(Relaxed) {
            let sinks = Sinks::claim(
                &plan,
                self.calls.and_then(Calls::owner),
                false,
                &self.errors,
            );
            _ = sinks
                .and_then(|it| self.run(it))
                .map_err(|it| self.errors.report(it));
        }
    }

    pub(super) fn needs_writer(&self) -> bool {
        self.needs_writer.load(Relaxed)
    }

    /// Whether SIGINT and SIGTERM should wait for this recording's files.
    pub(super) fn wants_termination(&self) -> bool {
        self.plan.signals && self.needs_writer() && !self.ended.load(Relaxed)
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
        for path in paths.into_iter().flatten().filter(|_| !self.plan.quiet) {
            say::warn(format_args!("wrote {}", shown(&path)));
        }
    }

    pub(super) fn save_addresses(&self) {
        self.with(&mut Running::save_addresses);
    }

    /// Returns once the files are complete, whichever thread writes them.
    pub(super) fn end(&self, died: bool) {
        self.ending.store(true, Relaxed);
        let mut state = self.state.lock();
        if let Some(running) = state.running.take() {
            state.outcome = self.contained(|| running.end(died)).unwrap_or_default();
        }
        self.ended.store(true, Relaxed);
    }

    /// Ends the recording and its server, and gives what it holds.
    pub(super) fn finish(&self) -> Outcome {
        drop(self.server.lock().take());
        self.end(false);
        std::mem::take(&mut self.state.lock().outcome)
    }

    fn with<T>(&self, work: &mut dyn FnMut(&mut Running) -> T) -> Option<T> {
        let mut state = self.state.lock();
        let running = state.running.as_mut()?;
        self.contained(|| work(running))
    }

    /// A panic in one recording leaves the others alone.
    fn contained<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let result = contained(work);
        if result.is_none() {
            self.errors.keep(
                "panic",
                Error::new("a write was given up after a panic in the profiler"),
            );
        }
        result
    }
}
