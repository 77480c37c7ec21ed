//! A call that another library enters and leaves, any number of times and on any threads.

use std::cell::RefCell;

use super::sampler::Timing;
use super::tables;
use super::task::{Reading, of_thread, since};
use super::{block, edges, mode};
use crate::sys::clock;
use crate::thread_state::local::Local;
use crate::thread_state::own_work;

/// All that one such call has done so far.
pub struct Visits {
    mark: u32,
    /// The slot that it is counted in, if it is, and whether it is recursive.
    counted: Option<(u32, bool)>,
    /// The ticks at which it was first entered and last left.
    span: Option<(u64, u64)>,
    used: Reading,
}

/// One stay of a thread in a call.
pub struct Visit {
    key: u64,
    mark: u32,
    outer_mark: u32,
    /// Nonzero if its start is in the trace.
    traced_slot: u32,
    start: Reading,
    end: Reading,
}

thread_local!(static OPEN: RefCell<Vec<Visit>> = const { RefCell::new(Vec::new()) });

impl Visits {
    pub fn new(mark: u32) -> Self {
        Self {
            mark,
            counted: None,
            span: None,
            used: [0; 3],
        }
    }

    /// The calling thread enters, until [`leave`] with the same `key`.
    pub fn enter(&mut self, key: u64) {
        let (_own, record, mark) = (own_work(), Local::get().record(), self.mark);
        let (mode, slot) = mode::for_call(mode::get(), record, mark);
        _ = OPEN.try_with(|open| {
            let (mut open, start) = (open.borrow_mut(), of_thread(clock::ticks()));
            if self.span.is_none() {
                self.span = Some((start[0], start[0]));
                self.counted =
                    (mode & mode::TIME != 0).then(|| (slot, open.iter().any(|it| it.mark == mark)));
            }
            let is_traced = mode & mode::TRACE != 0 && edges::begin(slot, start[0]);
            let (outer_mark, traced_slot) = (
                record.mark.replace(mark.into()) as u32,
                if is_traced { slot } else { 0 },
            );
            open.push(Visit {
                key,
                mark,
                outer_mark,
                traced_slot,
                start,
                end: start,
            });
        });
    }

    pub fn add(&mut self, visit: &Visit) {
        let used = since(visit.end, visit.start);
        self.used = std::array::from_fn(|at| self.used[at].wrapping_add(used[at]));
        self.span = self
            .span
            .map(|(first, last)| (first, last.max(visit.end[0])));
    }

    pub fn close(&self) {
        let Some(((slot, is_recursive), (start, end))) = self.counted.zip(self.span) else {
            return;
        };
        Local::get().record();
        let (stats, [busy, allocs, bytes]) = (tables::stats(slot), self.used);
        stats.calls.add(1);
        if !is_recursive {
            stats.end(Timing { start, weight: 1 }, end, true);
            stats.idle.add((end - start).saturating_sub(busy));
            stats.add_allocations(allocs, || bytes);
        }
    }
}

/// Ends the calling thread's latest visit with this key.
pub fn leave(key: u64) -> Option<Visit> {
    let take = |open: &RefCell<Vec<Visit>>| {
        let mut open = open.borrow_mut();
        let at = open.iter().rposition(|it| it.key == key)?;
        Some(open.remove(at))
    };
    let visit = OPEN.try_with(take).ok()??;
    let end = of_thread(clock::ticks());
    if visit.traced_slot != 0 {
        edges::end(visit.traced_slot, end[0]);
    }
    let mark = &Local::get().record().mark;
    mark.set(block::after(mark.get(), visit.mark, visit.outer_mark));
    Some(Visit { end, ..visit })
}
