//! The wrapper that gives a future a mark, labels and counters of its own, whichever thread polls it.

use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::mode;
use crate::sys::clock;
use crate::sys::word::Word;
use crate::thread_state::local::Local;
use crate::thread_state::record::Record;

/// Ticks, allocations and bytes allocated. A future's stand still between its polls, and only
/// differences of them mean anything.
pub(super) type Reading = [u64; 3];

/// The innermost wrapper that the thread is polling.
struct Polling {
    /// Where the future is in memory.
    place: [Word; 2],
    /// What the thread's own counters are ahead of the future's by. A first poll leaves it as it is.
    lead: [Word; 3],
}

thread_local! {
    static POLLING: Polling = const { Polling { place: [const { Word::new(0) }; 2], lead: [const { Word::new(0) }; 3] } };
}

#[inline(always)]
fn swap<const N: usize>(words: &[Word; N], values: [u64; N]) -> [u64; N] {
    std::array::from_fn(|at| words[at].replace(values[at]))
}

#[inline(always)]
pub(super) fn since(now: Reading, before: Reading) -> Reading {
    std::array::from_fn(|at| now[at].wrapping_sub(before[at]))
}

/// The thread's own counters, `ticks` being the time.
#[inline(always)]
pub(super) fn of_thread(ticks: u64) -> Reading {
    let heap = &Local::get().heap;
    [ticks, heap.allocs.get(), heap.bytes.get()]
}

/// The counters of the future being polled, `ticks` being the time.
#[inline(always)]
pub(super) fn reading(ticks: u64) -> Reading {
    since(
        of_thread(ticks),
        POLLING.with(|it| it.lead.each_ref().map(Word::get)),
    )
}

/// The time at which a future suspends or resumes, if anything may want to know.
fn ticks_if_timing() -> u64 {
    if mode::counts_calls() {
        clock::ticks()
    } else {
        0
    }
}

/// The memory of the future being polled; empty outside any wrapper.
pub(super) fn place() -> Range<usize> {
    POLLING.with(|it| it.place[0].get() as usize..it.place[1].get() as usize)
}

/// What a wrapper is for. Its methods run with the future's own mark, labels and counters in force.
pub trait Role {
    /// Whether the next poll can do without the wrapper.
    fn is_idle(&self) -> bool {
        false
    }

    /// Precedes the first poll that is not idle. `fresh` says that it is the first of all.
    fn begin(&mut self, record: &'static Record, fresh: bool);

    /// Precedes each later poll.
    fn resume(&mut self, _record: &'static Record) {}

    /// Follows each such poll. `done` says that the future has finished, panicked or been dropped.
    fn suspend(&mut self, _record: &'static Record, _done: bool) {}

    /// Follows the last `suspend`, with the thread's own context back, so it may panic.
    fn conclude(&mut self) {}
}

#[derive(Clone, Copy)]
enum State {
    Fresh,
    /// Polled only while idle.
    Unwatched,
    Suspended {
        mark: u32,
        labels: u32,
        reading: Reading,
    },
    Done,
}

/// A wrapper less its future, so that the code for it is compiled once for each role.
struct Core<R> {
    state: State,
    role: R,
}

/// The thread's own context, during a poll.
struct Outer {
    record: &'static Record,
    mark: u64,
    labels: u64,
    place: [u64; 2],
    lead: Option<Reading>,
}

impl<R: Role> Core<R> {
    #[inline(never)]
    fn enter(&mut self, place: [u64; 2], outer: &mut Option<Outer>) {
        let record = Local::get().record();
        let (mark, labels) = (record.mark.get(), record.labels.get());
        let place = POLLING.with(|it| swap(&it.place, place));
        let outer = outer.insert(Outer {
            record,
            mark,
            labels,
            place,
            lead: None,
        });
        if let State::Suspended {
            mark,
            labels,
            reading,
        } = self.state
        {
            record.mark.set(mark.into());
            record.labels.set(labels.into());
            let lead = since(of_thread(ticks_if_timing()), reading);
            outer.lead = Some(POLLING.with(|it| swap(&it.lead, lead)));
            self.role.resume(record);
        } else {
            self.role.begin(record, matches!(self.state, State::Fresh));
        }
    }

    #[inline(never)]
    fn leave(&mut self, outer: &Outer, done: bool) {
        let record = outer.record;
        self.role.suspend(record, done);
        let (mark, labels) = (
            record.mark.replace(outer.mark) as u32,
            record.labels.replace(outer.labels) as u32,
        );
        if done {
            self.state = State::Done;
        } else {
            self.state = State::Suspended {
                mark,
                labels,
                reading: reading(ticks_if_timing()),
            };
        }
        POLLING.with(|it| {
            swap(&it.place, outer.place);
            outer.lead.map(|lead| swap(&it.lead, lead));
        });
        if done {
            self.role.conclude();
        }
    }
}

/// One poll. Dropping it puts the thread's own context back, if that was put away.
struct Turn<'a, R: Role> {
    core: &'a mut Core<R>,
    outer: &'a mut Option<Outer>,
    done: bool,
}

impl<R: Role> Drop for Turn<'_, R> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(outer) = self.outer {
            self.core.leave(outer, self.done);
        }
    }
}

pin_project_lite::pin_project! {
    /// A future, with the profiler's context put in place around each poll.
    #[must_use = "futures do nothing unless they are awaited"]
    pub struct Watched<F, R: Role> {
        // Taken only as the wrapper is dropped.
        #[pin]
        future: Option<F>,
        core: Core<R>,
    }

    impl<F, R: Role> PinnedDrop for Watched<F, R> {
        #[inline(always)]
        fn drop(this: Pin<&mut Self>) {
            if let State::Suspended { .. } = this.core.state {
                this.cancel();
            }
        }
    }
}

#[inline(always)]
fn place_of<T>(future: &T) -> [u64; 2] {
    let start = std::ptr::from_ref(future).addr();
    [start as u64, (start + size_of::<T>()) as u64]
}

impl<F, R: Role> Watched<F, R> {
    #[inline(always)]
    pub(crate) fn new(future: F, role: R) -> Self {
        Self {
            future: Some(future),
            core: Core {
                state: State::Fresh,
                role,
            },
        }
    }

    /// The blocks that the future holds open end in its own context.
    #[cold]
    fn cancel(self: Pin<&mut Self>) {
        let mut this = self.project();
        let turn = Turn {
            core: this.core,
            outer: &mut None,
            done: true,
        };
        turn.core.enter(place_of(&*this.future), turn.outer);
        this.future.set(None);
    }
}

impl<F: Future, R: Role> Future for Watched<F, R> {
    type Output = F::Output;

    // Inlined, so that where the body is inlined too, it keeps the user's function's name.
    #[inline(always)]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let place = place_of(&*this.future);
        let Some(future) = this.future.as_pin_mut() else {
            return Poll::Pending;
        };
        let mut turn = Turn {
            core: this.core,
            outer: &mut None,
            done: true,
        };
        match turn.core.state {
            State::Fresh | State::Unwatched if turn.core.role.is_idle() => {
                turn.core.state = State::Unwatched
            }
            State::Done => {}
            _ => turn.core.enter(place, turn.outer),
        }
        let poll = future.poll(context);
        turn.done = poll.is_ready();
        poll
    }
}
