//! Counts a call and times its first run, which for a function is all of it.

use super::stats::Stats;
use super::{innermost, mode, slots, tables};
use crate::sys::clock;
use crate::thread_state::record::Record;

/// A slot and flags, in the bits that a saved [`innermost`] word has to spare. The rest of what a
/// call has to remember is in its thread's [`Stats`], as only the outermost call there is timed.
#[derive(Clone, Copy)]
pub struct Timer(pub u64);

/// It has a run open: it is counted, and is not recursive.
const TIMED: u64 = 1 << (2 * slots::BITS);
const EXACT: u64 = TIMED << 1;
const TRACED: u64 = TIMED << 2;
const _: () = assert!(TRACED & innermost::SPARE != 0);

impl Timer {
    /// Begins a call of mark `id` on the thread that has `record`. If it is traced, also returns
    /// its start.
    #[inline(always)]
    pub fn begin(record: &Record, id: u32, mode: u32) -> (Self, u64) {
        let (mode, slot) = mode::for_call(mode, record, id);
        let stats = (mode & mode::TIME != 0).then(|| tables::stats(slot));
        Self::begin_in(stats, slot, mode)
    }

    /// The same, given the thread's stats if the call is counted.
    #[inline(always)]
    pub fn begin_in(stats: Option<&Stats>, slot: u32, mode: u32) -> (Self, u64) {
        let (traced, exact) = (
            mode & mode::TRACE != 0,
            mode & (mode::EXACT | mode::TRACE) != 0,
        );
        let start = stats.and_then(|it| it.begin(exact));
        let flag = |is_set, flag| if is_set { flag } else { 0 };
        let flags = flag(start.is_some(), TIMED) | flag(exact, EXACT) | flag(traced, TRACED);
        let start = start.unwrap_or_else(|| if traced { clock::ticks() } else { 0 });
        (
            Self(u64::from(slot % (1 << slots::BITS)) << slots::BITS | flags),
            start,
        )
    }

    /// Begins a call that is only counted, if it falls in a gap between timed ones.
    #[inline(always)]
    pub fn begin_untimed(stats: &Stats, slot: u32) -> Option<Self> {
        stats.begin_untimed()?;
        Some(Self(
            u64::from(slot % (1 << slots::BITS)) << slots::BITS | TIMED,
        ))
    }

    #[inline(always)]
    pub fn slot(self) -> u32 {
        (self.0 >> slots::BITS) as u32 % (1 << slots::BITS)
    }

    #[inline(always)]
    pub fn is_timed(self) -> bool {
        self.0 & TIMED != 0
    }

    #[inline(always)]
    pub fn is_traced(self) -> bool {
        self.0 & TRACED != 0
    }

    #[inline(always)]
    pub fn untraced(self) -> Self {
        Self(self.0 & !TRACED)
    }

    /// Ends the call. If it is traced, `trace` is given this timer and the time.
    #[inline(always)]
    pub fn end(self, trace: impl FnOnce(Self, u64)) {
        if !self.is_timed() {
            if self.is_traced() {
                self.end_traced(trace);
            }
            return;
        }
        // Each branch is a tail call, so that the commonest, an untimed call, saves no registers.
        match tables::recent(self.slot()).filter(|it| it.is_open()) {
            Some(stats) if self.0 & EXACT != 0 => self.end_timed::<true>(stats, trace),
            Some(stats) if stats.end_untimed() => {}
            Some(stats) => self.end_timed::<false>(stats, trace),
            None => self.end_slowly(trace),
        }
    }

    #[inline(never)]
    fn end_traced(self, trace: impl FnOnce(Self, u64)) {
        trace(self, clock::ticks());
    }

    #[inline(never)]
    fn end_timed<const IS_EXACT: bool>(self, stats: &Stats, trace: impl FnOnce(Self, u64)) {
        let now = clock::ticks();
        stats.end(now, IS_EXACT);
        if IS_EXACT && self.is_traced() {
            trace(self, now);
        }
    }

    #[cold]
    #[inline(never)]
    fn end_slowly(self, trace: impl FnOnce(Self, u64)) {
        let stats = tables::stats(self.slot());
        if !stats.is_open() {
            tables::end_on_other_thread(self.slot());
        } else if self.0 & EXACT != 0 {
            self.end_timed::<true>(stats, trace);
        } else if !stats.end_untimed() {
            self.end_timed::<false>(stats, trace);
        }
    }

    /// Ends the first run of a call that goes on. If it is timed, returns the call's start.
    pub fn suspend(self, now: u64) -> Option<u64> {
        let stats = self.is_timed().then(|| tables::stats(self.slot()))?;
        stats
            .is_open()
            .then(|| stats.suspend(now, self.0 & EXACT != 0))
    }
}
