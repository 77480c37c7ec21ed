//! A call that can be suspended: a marked future, or a `mark!` that is held across an `.await`.

use std::sync::Arc;

use super::pace::Timing;
use super::pending::Pending;
use super::stats::Stats;
use super::task::{self, Reading, Role, Watched};
use super::{Mark, edges, mode};
use crate::capture::record::Record;
use crate::capture::{clock, in_forked_child};

/// Begun and ended inside the polls of one wrapper, on any threads.
pub(super) struct Span {
    timing: Timing,
    slot: u32,
    /// Counted, and not recursive.
    timed: bool,
    traced: bool,
    exact: bool,
}

impl Span {
    #[inline]
    pub fn begin(record: &'static Record, id: u32) -> Self {
        let (mode, slot) = mode::for_call(mode::get(), record, id);
        let (traced, exact) = (
            mode & mode::TRACE != 0,
            mode & (mode::EXACT | mode::TRACE) != 0,
        );
        let stats = (mode & mode::TIME != 0).then(|| record.stats.get(slot));
        let counted = stats.map(|it| (it, it.calls.add(1)));
        let outermost = counted.filter(|it| it.0.active.get() == 0);
        let timing = match outermost {
            Some((stats, calls)) => stats.begin(calls, exact),
            None if traced => Timing {
                start: clock::ticks(),
                weight: 0,
            },
            None => Timing::default(),
        };
        if timing.weight != 0 {
            task::start_clock(timing.start);
        }
        Self {
            timing,
            slot,
            timed: outermost.is_some(),
            traced,
            exact,
        }
    }

    /// The wrapper's counters as the span begins.
    pub fn first_reading(&self) -> Reading {
        task::reading(self.timing.start)
    }

    #[inline]
    pub fn end(&self, record: &'static Record, first_reading: Reading) {
        let reads_clock = self.traced || self.timed && Stats::needs_end(self.timing);
        let end = if reads_clock { clock::ticks() } else { 0 };
        if self.traced {
            edges::task(self.slot, self.timing.start, end);
        }
        if self.timed {
            let stats = record.stats.get(self.slot);
            let [busy, allocs, bytes] = task::since(task::reading(end), first_reading);
            stats.add_allocations(allocs, bytes);
            if reads_clock {
                let weight = stats.end(self.timing, end, self.exact);
                // An untimed future that proves long is taken to have waited.
                let busy = if self.timing.weight == 0 { 0 } else { busy };
                stats
                    .idle
                    .add(end.saturating_sub(self.timing.start).saturating_sub(busy) * weight);
            }
        }
    }
}

/// The role of a marked future.
pub struct Marked {
    mark: &'static Mark,
    span: Option<Span>,
    listing: Option<Arc<Pending>>,
    /// Whether this poll is what makes the mark active on its thread.
    activates: bool,
}

impl Mark {
    /// Marks a future, from its first poll until it finishes or is dropped.
    #[inline(always)]
    pub fn future<F: Future>(&'static self, future: F) -> Watched<F, Marked> {
        Watched::new(
            future,
            Marked {
                mark: self,
                span: None,
                listing: None,
                activates: false,
            },
        )
    }
}

impl Role for Marked {
    #[inline(always)]
    fn is_idle(&self) -> bool {
        mode::get() == 0
    }

    #[inline]
    fn begin(&mut self, record: &'static Record, fresh: bool) {
        if !in_forked_child() {
            let id = self.mark.id();
            record.mark.set(id.into());
            // One that began before the recording has no duration to give.
            self.span = fresh.then(|| Span::begin(record, id));
        }
    }

    #[inline]
    fn resume(&mut self, record: &'static Record) {
        let timed = self.span.as_ref().filter(|it| it.timed);
        self.activates = timed.is_some_and(|it| record.stats.get(it.slot).active.replace(1) == 0);
    }

    #[inline]
    fn suspend(&mut self, record: &'static Record, done: bool) {
        if let Some(span) = &self.span {
            if self.activates {
                record.stats.get(span.slot).active.set(0);
            }
            if done {
                span.end(record, [0; 3]);
            }
        }
        if self.listing.is_some() || !done && mode::get() & mode::PENDING != 0 {
            Pending::update(&mut self.listing, self.mark.id(), record, done);
        }
    }
}
