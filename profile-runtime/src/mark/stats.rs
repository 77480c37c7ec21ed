//! One thread's counts and durations for one mark.

use super::sampler::{AdaptiveSampler, Timing};
use super::tally::{Histogram, Tally};
use crate::sys::clock;
use crate::sys::word::Word;

/// Durations are in ticks.
#[derive(Default)]
#[repr(C, align(64))]
pub struct Stats {
    pub slot: u32,
    /// Nonzero while a call is active on the thread, so that recursion is told apart. For a
    /// function's call, it is one more than the call's weight.
    pub active: Word,
    /// The start of that call, and the thread's allocations and bytes then.
    pub began: [Word; 3],
    pub calls: Tally,
    pub sampler: AdaptiveSampler,
    total: Tally,
    max: Word,
    /// The part of `total` that futures spent suspended.
    pub idle: Tally,
    allocs: Tally,
    bytes: Tally,
    histogram: Histogram,
}

impl Stats {
    pub fn new(slot: u32) -> Self {
        Self {
            slot,
            ..Self::default()
        }
    }

    /// `calls` counts this call too.
    #[inline(always)]
    pub fn begin(&self, calls: u64, exact: bool) -> Timing {
        if exact {
            return Timing::exact();
        }
        self.sampler
            .begin(calls, |ticks, calls| self.add_duration(ticks, calls))
    }

    /// Records a call, and returns how many it stands for.
    #[inline(always)]
    pub fn end(&self, timing: Timing, end: u64, exact: bool) -> u64 {
        let weight = if exact {
            1
        } else {
            self.sampler.end(timing, end)
        };
        if weight != 0 {
            self.add_duration(end.saturating_sub(timing.start), weight);
        }
        weight
    }

    /// A call that took `ticks`, and stands for `weight` calls.
    #[inline(always)]
    fn add_duration(&self, ticks: u64, weight: u64) {
        self.total.add(ticks.wrapping_mul(weight));
        if ticks > self.max.get() {
            self.max.set(ticks);
        }
        self.histogram.add(ticks, weight);
    }

    #[inline(always)]
    pub fn add_allocations(&self, allocs: u64, bytes: impl FnOnce() -> u64) {
        if allocs != 0 {
            self.allocs.add(allocs);
            self.bytes.add(bytes());
        }
    }

    /// What was added since the last time.
    pub fn take(&self) -> Sums {
        // Timing a call adds one read of the clock to it.
        let cost = clock::read_cost();
        let durations = self.histogram.take();
        let durations: Vec<_> = durations
            .map(|(ticks, calls)| (ticks.saturating_sub(cost), calls))
            .collect();
        let timed: u64 = durations.iter().map(|it| it.1).sum();
        Sums {
            calls: self.calls.take(),
            total: self.total.take().saturating_sub(timed * cost),
            idle: self.idle.take(),
            max: self.max.take().saturating_sub(cost),
            allocs: self.allocs.take(),
            bytes: self.bytes.take(),
            estimated: self.sampler.take_has_skipped(),
            durations,
        }
    }
}

/// What a mark did in some stretch of time. Durations are in ticks.
#[derive(Clone, Default)]
pub struct Sums {
    pub calls: u64,
    pub total: u64,
    pub idle: u64,
    pub max: u64,
    pub allocs: u64,
    pub bytes: u64,
    pub estimated: bool,
    /// Durations, shortest first, each with how many outermost calls took about that long.
    pub durations: Vec<(u64, u64)>,
}
