//! A call of a marked function, from entry to return on one thread.

use super::pace::Timing;
use super::stats::Stats;
use super::{Mark, edges, mode};
use crate::capture::clock;
use crate::capture::local::Local;
use crate::capture::record::Record;

/// Ends the call when dropped.
#[must_use]
pub struct Call(Option<Active>);

pub(super) struct Active {
    record: &'static Record,
    /// `None` unless the call is counted and is not recursive.
    stats: Option<&'static Stats>,
    timing: Timing,
    allocs: u64,
    bytes: u64,
    id: u32,
    outer_mark: u32,
    /// Nonzero if the call's start is in the trace.
    traced_slot: u32,
    exact: bool,
}

impl Mark {
    /// Begins a call.
    #[inline(always)]
    pub fn call(&'static self) -> Call {
        Call(if mode::is_recording() {
            Active::begin(self)
        } else {
            None
        })
    }
}

impl Drop for Call {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(active) = &self.0 {
            active.end();
        }
    }
}

impl Active {
    #[inline(never)]
    pub(super) fn begin(mark: &'static Mark) -> Option<Self> {
        let local = Local::get();
        if local.does_own_work() {
            return None;
        }
        let (record, id) = (local.record(), mark.id());
        let (mode, slot) = mode::for_call(mode::get(), record, id);
        let outer_mark = record.mark.replace(id.into()) as u32;
        let (allocs, bytes) = (local.heap.allocs.get(), local.heap.bytes.get());
        let exact = mode & (mode::EXACT | mode::TRACE) != 0;

        let (mut stats, mut timing) = (None, Timing::default());
        if mode & mode::TIME != 0 {
            let own = record.stats.get(slot);
            let calls = own.calls.add(1);
            if own.active.replace(1) == 0 {
                (stats, timing) = (Some(own), own.begin(calls, exact));
            }
        }
        let mut traced_slot = 0;
        if mode & mode::TRACE != 0 {
            let start = if stats.is_some() {
                timing.start
            } else {
                clock::ticks()
            };
            traced_slot = if edges::begin(slot, start) { slot } else { 0 };
        }
        Some(Self {
            record,
            stats,
            timing,
            allocs,
            bytes,
            id,
            outer_mark,
            traced_slot,
            exact,
        })
    }

    #[inline(never)]
    pub(super) fn end(&self) {
        if self.traced_slot != 0 || self.stats.is_some() && Stats::needs_end(self.timing) {
            let end = clock::ticks();
            if self.traced_slot != 0 {
                edges::end(self.traced_slot, end);
            }
            if let Some(stats) = self.stats {
                stats.end(self.timing, end, self.exact);
            }
        }
        if let Some(stats) = self.stats {
            let heap = &Local::get().heap;
            let allocs = heap.allocs.get().wrapping_sub(self.allocs);
            stats.add_allocations(allocs, heap.bytes.get().wrapping_sub(self.bytes));
            stats.active.set(0);
        }
        super::block::put_back(&self.record.mark, self.id, self.outer_mark);
    }
}
