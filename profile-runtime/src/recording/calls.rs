//! The calls of a function that owns recordings: when they run, and when their files fall due.

use std::cell::RefCell;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, fence};

use profiled_spec::Plan;

use crate::collect::Scope;
use crate::say;
use crate::sink::file::Stage;
use crate::sys::in_forked_child;
use crate::thread_state::gate::{Gate, Here, Pass};
use crate::thread_state::{apart, own_work};

thread_local! {
    /// Kept here because an [`Active`] is `Send`, and a thread's presence in a gate is not.
    static PRESENCES: RefCell<Vec<(&'static Calls, Here)>> = const { RefCell::new(Vec::new()) };
}

pub(crate) struct Calls {
    /// The function's path; `None` for `main`.
    owner: Option<String>,
    /// Open while any call is active.
    gate: &'static Gate,
    /// Holds the threads that are in a call, if any recording has `scope=thread`.
    thread_gate: Option<&'static Gate>,
    /// Writes the files of its recordings.
    pub(super) write_files: OnceLock<Box<dyn Fn() + Send + Sync>>,
    /// Set for good the first time that no call is active.
    completed: AtomicBool,
    /// Set when a call ends after that, and cleared by the writer.
    news: AtomicBool,
}

impl Calls {
    /// For the function at `path`. They last as long as the process.
    pub(super) fn new(plans: &[Plan], path: String) -> Option<&'static Self> {
        let has = |scope| plans.iter().any(|plan| plan.scope == scope);
        let by_thread = has(profiled_spec::Scope::Thread);
        // One gate can't stand both for the whole process and for the threads inside it.
        let needs_two = by_thread && has(profiled_spec::Scope::Process);
        let first = Gate::new();
        let second = if needs_two { Gate::new() } else { first };
        let Some((gate, second)) = first.zip(second) else {
            say::warn(format_args!(
                "`{path}` is not recorded: too many functions own recordings; mark it with a bare #[profiled]"
            ));
            return None;
        };
        Some(Box::leak(Box::new(Self {
            owner: Some(path).filter(|path| path.split("::").skip(1).ne(["main"])),
            gate,
            thread_gate: by_thread.then_some(second),
            write_files: OnceLock::new(),
            completed: AtomicBool::new(false),
            news: AtomicBool::new(false),
        })))
    }

    /// A call begins.
    #[inline]
    pub(crate) fn begin(&'static self) -> Active {
        Active {
            calls: self,
            pass: Some(self.gate.pass()),
            present: false,
        }
    }

    pub(super) fn owner(&self) -> Option<&str> {
        self.owner.as_deref()
    }

    pub(super) fn scope(&self, scope: profiled_spec::Scope) -> Scope {
        match (scope, self.thread_gate) {
            (profiled_spec::Scope::Thread, Some(gate)) => Scope::Within(gate),
            _ => Scope::During(self.gate),
        }
    }

    pub(super) fn have_completed(&self) -> bool {
        self.completed.load(Relaxed)
    }

    /// Whether a call has run since this was last asked.
    pub(super) fn take_news(&self) -> bool {
        self.news.swap(false, Relaxed) || self.gate.is_open()
    }

    /// Files written in the middle of a call are evidence, should the process die.
    pub(super) fn stage(&self) -> Stage {
        if self.gate.is_open() {
            Stage::Unfinished
        } else {
            Stage::Finished
        }
    }

    #[cold]
    fn note_end(&self) {
        if self.have_completed() {
            return self.news.store(true, Relaxed);
        }
        // Of two calls that end at once, at least one must see that the other has.
        fence(SeqCst);
        if self.gate.is_open() || in_forked_child() || self.completed.swap(true, SeqCst) {
            return;
        }
        self.write_files.get().map(apart);
    }
}

/// One call, until dropped.
pub(crate) struct Active {
    calls: &'static Calls,
    pass: Option<Pass>,
    /// Whether it has an entry in [`PRESENCES`].
    present: bool,
}

impl Active {
    /// Counts the calling thread as inside for the rest of the call.
    #[inline]
    pub(crate) fn on_this_thread(mut self) -> Self {
        if let Some(here) = self.here() {
            let _own = own_work();
            self.present = PRESENCES
                .try_with(|all| all.borrow_mut().push((self.calls, here)))
                .is_ok();
        }
        self
    }

    /// Counts the calling thread as inside until the result is dropped: for one poll.
    #[inline]
    pub(crate) fn here(&self) -> Option<Here> {
        self.calls.thread_gate.map(Gate::here)
    }

    fn leave_thread(&self) {
        let _own = own_work();
        let _ = PRESENCES.try_with(|all| {
            let mut all = all.borrow_mut();
            // Presences must end in reverse order, which calls held across `.await` need not keep.
            let mut later = Vec::new();
            while let Some((calls, _)) = all.pop()
                && !std::ptr::eq(calls, self.calls)
            {
                later.push(calls);
            }
            all.extend(
                later
                    .into_iter()
                    .rev()
                    .filter_map(|calls| Some((calls, calls.thread_gate?.here()))),
            );
        });
    }
}

impl Drop for Active {
    #[inline]
    fn drop(&mut self) {
        if self.present {
            self.leave_thread();
        }
        self.pass = None;
        if !self.calls.news.load(Relaxed) {
            self.calls.note_end();
        }
    }
}
