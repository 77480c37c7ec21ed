//! A marked future.

use super::resumable::Resumable;
use super::site::Mark;
use super::task::{Role, Watched};
use super::timer::Timer;
use super::{edges, innermost, mode};
use crate::sys::in_forked_child;
use crate::thread_state::record::Record;

/// The role of a marked future.
pub struct Marked {
    mark: &'static Mark,
    call: Progress,
}

#[derive(Clone, Copy)]
enum Progress {
    /// It began before the recording, or a span counts it, so it has no duration to give.
    Uncounted,
    /// In its first poll, which is often its last, and so takes no cell.
    First {
        timer: Timer,
        start: u64,
    },
    Resumable(&'static Resumable),
}

impl Mark {
    /// Marks a future, from its first poll until it finishes or is dropped.
    #[inline(always)]
    pub fn future<F: Future>(&'static self, future: F) -> Watched<F, Marked> {
        let call = Progress::Uncounted;
        Watched::new(future, Marked { mark: self, call })
    }
}

impl Marked {
    /// Follows a poll that leaves it pending, while it has no cell.
    #[inline(never)]
    fn make_resumable(&mut self, first: Option<(Timer, u64)>, record: &Record) {
        let is_measured = first.is_some_and(|(timer, _)| timer.is_timed() || timer.is_traced());
        self.call = match is_measured || mode::get() & mode::PENDING != 0 {
            true => Progress::Resumable(Resumable::of_future(self.mark.id(), first, record)),
            false => Progress::Uncounted,
        };
    }
}

#[inline(never)]
fn suspend_again(call: &'static Resumable, done: bool) {
    call.suspend();
    if done {
        call.end();
        call.release();
    }
}

impl Role for Marked {
    #[inline(always)]
    fn is_idle(&self) -> bool {
        mode::get() == 0
    }

    #[inline(always)]
    fn begin(&mut self, record: &'static Record, fresh: bool) {
        if in_forked_child() {
            return;
        }
        let id = self.mark.id();
        if innermost::take_over_span(&record.mark, id) {
            return;
        }
        // The wrapper puts the outer mark back.
        innermost::push(&record.mark, id.into());
        // The commonest modes get code of their own, as for a function's call.
        let (timer, start) = match mode::get() & mode::OF_CALLS {
            _ if !fresh => return,
            mode::TIME => Timer::begin(record, id, mode::TIME),
            mode::TRACE => Timer::begin(record, id, mode::TRACE),
            mode => Timer::begin(record, id, mode),
        };
        self.call = Progress::First { timer, start };
    }

    fn resume(&mut self, record: &'static Record) {
        if let Progress::Resumable(call) = self.call {
            call.resume(record);
        }
    }

    #[inline(always)]
    fn suspend(&mut self, record: &'static Record, done: bool) {
        match self.call {
            Progress::First { timer, start } if done => {
                timer.end(move |timer, now| edges::task(timer.slot(), start, now));
            }
            Progress::First { timer, start } => self.make_resumable(Some((timer, start)), record),
            Progress::Resumable(call) => suspend_again(call, done),
            Progress::Uncounted if done => {}
            Progress::Uncounted => self.make_resumable(None, record),
        }
    }
}
