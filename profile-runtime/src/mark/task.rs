//! The wrapper that gives a future a mark and labels of its own, whichever thread polls it.

use std::cell::Cell;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::open_blocks::OpenBlocks;
use crate::thread_state::local::Local;
use crate::thread_state::record::Record;

/// Where a future is in memory.
#[derive(Clone, Copy)]
struct Place {
    start: usize,
    size: usize,
}

thread_local! {
    /// Of the innermost wrapper that the thread is polling.
    static PLACE: Cell<Place> = const { Cell::new(Place { start: 0, size: 0 }) };
    pub(super) static BLOCKS: Cell<OpenBlocks> = const { Cell::new(OpenBlocks::NONE) };
}

/// Whether `address` is inside the future that the innermost wrapper is polling.
#[inline(always)]
pub(super) fn is_in_polled_future(address: usize) -> bool {
    let place = PLACE.get();
    address.wrapping_sub(place.start) < place.size
}

/// What a wrapper is for. Its methods run with the future's own mark and labels in force.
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
        mark: u64,
        labels: u64,
        blocks: OpenBlocks,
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
    place: Place,
    blocks: OpenBlocks,
}

impl<R: Role> Core<R> {
    #[inline(never)]
    fn enter(&mut self, place: Place, outer: &mut Option<Outer>) {
        let record = Local::get().record();
        *outer = Some(Outer {
            record,
            mark: record.mark.get(),
            labels: record.labels.get(),
            place: PLACE.replace(place),
            blocks: BLOCKS.replace(OpenBlocks::NONE),
        });
        if let State::Suspended {
            mark,
            labels,
            blocks,
        } = self.state
        {
            record.mark.set(mark);
            record.labels.set(labels);
            self.role.resume(record);
            if !blocks.is_empty() {
                BLOCKS.set(blocks);
                blocks.resume(record);
            }
        } else {
            self.role.begin(record, matches!(self.state, State::Fresh));
        }
    }

    #[inline(never)]
    fn leave(&mut self, outer: &Outer, done: bool) {
        let (record, blocks) = (outer.record, BLOCKS.replace(outer.blocks));
        if !blocks.is_empty() {
            blocks.suspend(done);
        }
        self.role.suspend(record, done);
        PLACE.set(outer.place);
        let (mark, labels) = (
            record.mark.replace(outer.mark),
            record.labels.replace(outer.labels),
        );
        if done {
            self.state = State::Done;
            self.role.conclude();
        } else {
            self.state = State::Suspended {
                mark,
                labels,
                blocks,
            };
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
fn place_of<T>(future: &T) -> Place {
    Place {
        start: std::ptr::from_ref(future).addr(),
        size: size_of::<T>(),
    }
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
