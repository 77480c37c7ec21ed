//! A call that can be suspended: a marked future, or a `mark!` that is held across an `.await`.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::pending::Pending;
use super::sampler::Timing;
use super::stats::Stats;
use super::task::{self, Reading, Role, Watched};
use super::{Mark, edges, mode, tables};
use crate::sys::{clock, in_forked_child};
use crate::thread_state::record::Record;

/// Begun and ended inside the polls of one wrapper, on any threads.
pub(super) struct Span {
    start: u64,
    /// The wrapper's counters as it began.
    first: Reading,
    slot: u32,
    weight: u16,
    traced: bool,
    timed: Timed,
}

#[derive(Clone, Copy, PartialEq)]
enum Timed {
    /// It is not counted, or is recursive.
    No,
    Paced,
    Exactly,
}

impl Span {
    /// Also returns the calling thread's stats, if the span is timed.
    #[inline(always)]
    pub fn begin(record: &'static Record, id: u32, mode: u32) -> (Self, Option<&'static Stats>) {
        let (mode, slot) = mode::for_call(mode, record, id);
        let (traced, exact) = (
            mode & mode::TRACE != 0,
            mode & (mode::EXACT | mode::TRACE) != 0,
        );
        let (mut timing, mut timed, mut outermost) = (Timing::default(), Timed::No, None);
        if mode & mode::TIME != 0 {
            let stats = tables::stats(slot);
            let calls = stats.calls.add(1);
            if stats.active.get() == 0 {
                (timing, outermost) = (stats.begin(calls, exact), Some(stats));
                timed = if exact { Timed::Exactly } else { Timed::Paced };
            }
        }
        let start = if traced && timed == Timed::No {
            clock::ticks()
        } else {
            timing.start
        };
        (
            Self {
                start,
                first: task::reading(start),
                slot,
                weight: timing.weight as u16,
                traced,
                timed,
            },
            outermost,
        )
    }

    /// The calling thread's stats, if the span is timed.
    #[inline(always)]
    pub fn stats(&self) -> Option<&'static Stats> {
        (self.timed != Timed::No).then(|| tables::stats(self.slot))
    }

    #[inline(always)]
    pub fn end(&self, stats: Option<&Stats>) {
        if let Some(stats) = stats {
            let [_, allocs, bytes] = task::since(task::reading(0), self.first);
            stats.add_allocations(allocs, || bytes);
        }
        if self.traced || stats.is_some_and(|it| it.sampler.needs_end(self.timing())) {
            self.end_timed(stats);
        }
    }

    #[inline(always)]
    fn timing(&self) -> Timing {
        Timing {
            start: self.start,
            weight: self.weight.into(),
        }
    }

    #[inline(never)]
    fn end_timed(&self, stats: Option<&Stats>) {
        let end = clock::ticks();
        if let Some(stats) = stats {
            let weight = stats.end(self.timing(), end, self.timed == Timed::Exactly);
            let [busy, ..] = task::since(task::reading(end), self.first);
            stats.idle.add(
                end.saturating_sub(self.start)
                    .saturating_sub(busy)
                    .wrapping_mul(weight),
            );
        }
        if self.traced {
            edges::task(self.slot, self.start, end);
        }
    }
}

/// The role of a marked future.
pub struct Marked {
    mark: &'static Mark,
    /// `None` if it began before the recording, and so has no duration to give.
    call: Option<MarkedCall>,
    /// Emptied by the last poll or by cancellation, so that an idle future has nothing to drop.
    listing: ManuallyDrop<Option<Arc<Pending>>>,
}

struct MarkedCall {
    span: Span,
    /// During a poll of a timed span: the thread's stats, and whether the mark was active there.
    polled_on: Option<(&'static Stats, u64)>,
}

impl Mark {
    /// Marks a future, from its first poll until it finishes or is dropped.
    #[inline(always)]
    pub fn future<F: Future>(&'static self, future: F) -> Watched<F, Marked> {
        Watched::new(
            future,
            Marked {
                mark: self,
                call: None,
                listing: ManuallyDrop::new(None),
            },
        )
    }
}

#[inline(always)]
fn activate(stats: Option<&'static Stats>) -> Option<(&'static Stats, u64)> {
    stats.map(|it| (it, it.active.replace(1)))
}

impl Marked {
    #[inline(always)]
    fn begin_call(&mut self, record: &'static Record, id: u32, mode: u32) {
        let (span, stats) = Span::begin(record, id, mode);
        self.call = Some(MarkedCall {
            span,
            polled_on: activate(stats),
        });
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
        record.mark.set(id.into());
        // The commonest modes get code of their own, as for a function's call.
        match mode::get() & mode::OF_CALLS & !mode::RECORDING {
            _ if !fresh => {}
            mode::TIME => self.begin_call(record, id, mode::TIME),
            mode::TRACE => self.begin_call(record, id, mode::TRACE),
            mode => self.begin_call(record, id, mode),
        }
    }

    fn resume(&mut self, _record: &'static Record) {
        if let Some(call) = &mut self.call {
            call.polled_on = activate(call.span.stats());
        }
    }

    #[inline(always)]
    fn suspend(&mut self, record: &'static Record, done: bool) {
        if let Some(call) = &self.call {
            call.polled_on
                .inspect(|(stats, was_active)| stats.active.set(*was_active));
            if done {
                call.span.end(call.polled_on.map(|it| it.0));
            }
        }
        if self.listing.is_some() || !done && mode::get() & mode::PENDING != 0 {
            Pending::update(&mut self.listing, self.mark.id(), record, done);
        }
    }
}
