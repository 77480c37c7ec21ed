//! The wrapper that gives a future a mark, labels and counters of its own, whichever thread polls it.

use std::cell::Cell;
use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::capture::clock;
use crate::capture::local::Local;
use crate::capture::record::Record;

/// Ticks, allocations and bytes allocated, as far as they passed in a future's own polls.
pub(super) type Reading = [u64; 3];

/// The innermost wrapper that the thread is polling.
#[derive(Clone, Copy)]
struct Polling {
    /// Where the future is in memory.
    place: (usize, usize),
    /// What the thread's own counters are ahead of the future's by.
    lead: Reading,
    /// Whether anything needs the ticks.
    clocked: bool,
}

thread_local! {
    static POLLING: Cell<Polling> = const { Cell::new(Polling { place: (0, 0), lead: [0; 3], clocked: false }) };
}

/// Turns a lead into a reading, and a reading into a lead.
#[inline]
fn behind_thread(by: Reading, ticks: u64) -> Reading {
    let heap = &Local::get().heap;
    since([ticks, heap.allocs.get(), heap.bytes.get()], by)
}

#[inline]
pub(super) fn since(now: Reading, before: Reading) -> Reading {
    std::array::from_fn(|at| now[at].wrapping_sub(before[at]))
}

/// The counters of the future being polled, `ticks` being the time.
#[inline]
pub(super) fn reading(ticks: u64) -> Reading {
    behind_thread(POLLING.get().lead, ticks)
}

/// Has the future being polled keep count of its ticks, from `now` unless it does already.
#[inline]
pub(super) fn start_clock(now: u64) {
    let mut polling = POLLING.get();
    if !polling.clocked {
        (polling.clocked, polling.lead[0]) = (true, now);
        POLLING.set(polling);
    }
}

/// The memory of the future being polled; empty outside any wrapper.
pub(super) fn place() -> Range<usize> {
    let (start, end) = POLLING.get().place;
    start..end
}

/// What a wrapper is for. Its methods run with the future's own mark, labels and counters in force.
pub trait Role {
    /// Whether the next poll can do without the wrapper.
    fn is_idle(&self) -> bool {
        false
    }

    /// Precedes the first poll that was not idle. `fresh` says that it is the first of all.
    fn begin(&mut self, record: &'static Record, fresh: bool);

    /// Precedes each poll that is not idle.
    fn resume(&mut self, _record: &'static Record) {}

    /// Follows each such poll. `done` says that the future has finished, panicked or been dropped.
    fn suspend(&mut self, _record: &'static Record, _done: bool) {}
}

#[derive(Clone, Copy)]
enum State {
    Fresh,
    /// Polled only while idle.
    Unwatched,
    Suspended {
        mark: u32,
        labels: u32,
        clocked: bool,
        reading: Reading,
    },
    Done,
}

/// One poll. Dropping it puts the thread's own context back.
struct Turn<'a, R: Role> {
    state: &'a mut State,
    role: &'a mut R,
    record: &'static Record,
    outer: (u64, u64, Polling),
    done: bool,
}

impl<'a, R: Role> Turn<'a, R> {
    #[inline(never)]
    fn begin(state: &'a mut State, role: &'a mut R, place: (usize, usize)) -> Self {
        let record = Local::get().record();
        let outer = (record.mark.get(), record.labels.get(), POLLING.get());
        if let State::Suspended {
            mark,
            labels,
            clocked,
            reading,
        } = *state
        {
            record.mark.set(mark.into());
            record.labels.set(labels.into());
            let lead = behind_thread(reading, if clocked { clock::ticks() } else { 0 });
            POLLING.set(Polling {
                place,
                lead,
                clocked,
            });
        } else {
            POLLING.set(Polling {
                place,
                lead: behind_thread([0; 3], 0),
                clocked: false,
            });
            role.begin(record, matches!(state, State::Fresh));
        }
        role.resume(record);
        Self {
            state,
            role,
            record,
            outer,
            done: true,
        }
    }
}

impl<R: Role> Drop for Turn<'_, R> {
    #[inline(never)]
    fn drop(&mut self) {
        /// A budget's role may panic.
        struct Restore(&'static Record, (u64, u64, Polling));
        impl Drop for Restore {
            #[inline(always)]
            fn drop(&mut self) {
                let (mark, labels, polling) = self.1;
                self.0.mark.set(mark);
                self.0.labels.set(labels);
                POLLING.set(polling);
            }
        }
        let (record, _restore) = (self.record, Restore(self.record, self.outer));
        *self.state = State::Done;
        self.role.suspend(record, self.done);
        if !self.done {
            let clocked = POLLING.get().clocked;
            *self.state = State::Suspended {
                mark: record.mark.get() as u32,
                labels: record.labels.get() as u32,
                clocked,
                reading: reading(if clocked { clock::ticks() } else { 0 }),
            };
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
        state: State,
        role: R,
    }

    impl<F, R: Role> PinnedDrop for Watched<F, R> {
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            // Cancelled: the blocks that it holds open end in its own context.
            if let State::Suspended { .. } = this.state {
                let _turn = Turn::begin(this.state, this.role, place_of(&*this.future));
                this.future.set(None);
            }
        }
    }
}

#[inline(always)]
fn place_of<T>(future: &T) -> (usize, usize) {
    let start = std::ptr::from_ref(future).addr();
    (start, start + size_of::<T>())
}

impl<F, R: Role> Watched<F, R> {
    #[inline(always)]
    pub(super) fn new(future: F, role: R) -> Self {
        Self {
            future: Some(future),
            state: State::Fresh,
            role,
        }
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
        let mut turn = None;
        match this.state {
            State::Fresh | State::Unwatched if this.role.is_idle() => {
                *this.state = State::Unwatched
            }
            State::Done => {}
            _ => turn = Some(Turn::begin(this.state, this.role, place)),
        }
        let poll = future.poll(context);
        if let Some(turn) = &mut turn {
            turn.done = poll.is_ready();
        }
        poll
    }
}
