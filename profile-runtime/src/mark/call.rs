//! A call of a marked function, from entry to return on one thread.
//!
//! A call is two words, which stay in registers. Only the outermost call of a mark on a thread is
//! timed, so the rest of what it has to remember is in that thread's [`Stats`].

use super::sampler::Timing;
use super::stats::Stats;
use super::{Mark, edges, mode, slots, tables};
use crate::sys::clock;
use crate::thread_state::local::Local;

/// Ends the call when dropped.
#[must_use]
pub struct Call {
    /// `None` unless the call is counted and is not recursive.
    stats: Option<&'static Stats>,
    /// 0 if nothing recorded as it began. Else `BEGUN`, flags, its slot, and the outer mark.
    bits: u64,
}

const BEGUN: u64 = 1 << 63;
/// Its start is in the trace.
const TRACED: u64 = 1 << 62;
const EXACT: u64 = 1 << 61;
const SLOT: u64 = (1 << slots::BITS) - 1;

impl Mark {
    /// Begins a call.
    // Not `always`, which would copy it into each marked function of a debug build too.
    #[inline]
    pub fn call(&'static self) -> Call {
        match mode::get() & mode::OF_CALLS {
            0 => Call::NONE,
            mode => begin(self, mode),
        }
    }
}

impl Call {
    const NONE: Self = Self {
        stats: None,
        bits: 0,
    };
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        if self.bits != 0 {
            end(self.stats, self.bits);
        }
    }
}

/// The commonest modes get code of their own, without the others' branches and registers.
#[inline(never)]
fn begin(mark: &'static Mark, mode: u32) -> Call {
    #[inline(never)]
    fn fixed<const MODE: u32>(mark: &'static Mark) -> Call {
        begin_in(mark, MODE)
    }
    #[inline(never)]
    fn any(mark: &'static Mark, mode: u32) -> Call {
        begin_in(mark, mode)
    }
    const EXACTLY: u32 = mode::TIME | mode::EXACT;
    match mode & !mode::RECORDING {
        EXACTLY => fixed::<EXACTLY>(mark),
        mode::TIME => fixed::<{ mode::TIME }>(mark),
        mode::TRACE => fixed::<{ mode::TRACE }>(mark),
        _ => any(mark, mode),
    }
}

#[inline(always)]
fn begin_in(mark: &'static Mark, mode: u32) -> Call {
    let local = Local::get();
    if local.does_own_work() {
        return Call::NONE;
    }
    let (record, id) = (local.record(), mark.id());
    let (mode, slot) = mode::for_call(mode, record, id);
    let exact = mode & (mode::EXACT | mode::TRACE) != 0;
    let mut bits = BEGUN
        | u64::from(slot) << 32
        | record.mark.replace(id.into())
        | if exact { EXACT } else { 0 };

    let (mut stats, mut start) = (None, None);
    if mode & mode::TIME != 0 {
        let own = tables::stats(slot);
        let calls = own.calls.add(1);
        if own.active.get() == 0 {
            let [began, allocs, bytes] = &own.began;
            allocs.set(local.heap.allocs.get());
            bytes.set(local.heap.bytes.get());
            let timing = own.begin(calls, exact);
            began.set(timing.start);
            own.active.set(1 + u64::from(timing.weight));
            (stats, start) = (Some(own), Some(timing.start));
        }
    }
    if mode & mode::TRACE != 0 && edges::begin(slot, start.unwrap_or_else(clock::ticks)) {
        bits |= TRACED;
    }
    Call { stats, bits }
}

#[inline(never)]
fn end(stats: Option<&'static Stats>, bits: u64) {
    let local = Local::get();
    local.adopted_record().mark.set(bits & SLOT);
    let Some(stats) = stats else {
        return end_slice(bits, clock::ticks);
    };
    let [began, allocs, bytes] = &stats.began;
    let timing = Timing {
        start: began.get(),
        weight: stats.active.replace(0).wrapping_sub(1) as u32,
    };
    let allocs = local.heap.allocs.get().wrapping_sub(allocs.get());
    stats.add_allocations(allocs, || local.heap.bytes.get().wrapping_sub(bytes.get()));
    if bits & EXACT != 0 {
        end_timed::<true>(stats, timing, bits);
    } else if stats.sampler.needs_end(timing) {
        end_timed::<false>(stats, timing, bits);
    }
}

#[inline(never)]
fn end_timed<const EXACT: bool>(stats: &Stats, timing: Timing, bits: u64) {
    let end = clock::ticks();
    stats.end(timing, end, EXACT);
    end_slice(bits, || end);
}

#[inline(always)]
fn end_slice(bits: u64, ticks: impl FnOnce() -> u64) {
    if bits & TRACED != 0 {
        edges::end((bits >> 32 & SLOT) as u32, ticks());
    }
}
