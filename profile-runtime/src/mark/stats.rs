//! One thread's counts and durations for one mark. All calls are timed here.
//!
//! A call is a series of *runs*, each on one thread: a function's call is one run, a future has one
//! for each poll, and a span one for each entry. The stats hold the run that is open, so that the
//! collector can count what it has used so far, wherever its thread is. It never waits for that
//! thread: a run is closed before it is added to the sums, and the collector reads the sums before
//! the run, so it may see a run late but never twice.

use std::sync::atomic::{AtomicU64, Ordering::*, fence};

use super::sampler::{self, AdaptiveSampler, Timing};
use super::sums::{Durations, Sums};
use super::tally::{Histogram, Tally};
use super::usage::{SharedUsage, Usage};
use crate::sys::clock;
use crate::sys::word::Word;
use crate::thread_state::local::Local;

/// Which run of which sort of call is open.
#[derive(Clone, Copy, PartialEq)]
pub enum Run {
    /// A function's call, or a future's first poll.
    First = 1,
    /// Any run of a call that has a [`super::resumable::Resumable`], but for a block's.
    Resumed = 2,
    /// That of a `mark!` across an `.await`. Those of joined futures are open side by side.
    Block = 3,
}

const RUN_BITS: u32 = 2;

/// Durations are in ticks.
#[derive(Default)]
#[repr(C, align(64))]
pub struct Stats {
    pub slot: u32,
    /// 0, or the open [`Run`] below its weight. While there is one, further calls are recursive.
    run: AtomicU64,
    /// The thread's usage as that run began.
    began: SharedUsage,
    calls: Tally,
    sampler: AdaptiveSampler,
    /// The time of calls that were one run.
    unbroken: Tally,
    max: Word,
    allocs: Tally,
    bytes: Tally,
    /// Of other calls: their runs, the waits between, and their whole durations once they end.
    runs: Tally,
    idle: Tally,
    broken: Tally,
    /// The collector's: what it has counted of a run that is not yet in the sums.
    counted_early: SharedUsage,
    histogram: Histogram,
}

impl Stats {
    pub fn new(slot: u32) -> Self {
        Self {
            slot,
            ..Self::default()
        }
    }

    #[inline(always)]
    pub fn is_open(&self) -> bool {
        self.run.load(Relaxed) != 0
    }

    pub fn has_open(&self, run: Run) -> bool {
        self.run.load(Relaxed) % (1 << RUN_BITS) == run as u64
    }

    /// Returns how many there have ever been.
    #[inline(always)]
    pub fn count_call(&self) -> u64 {
        self.calls.add(1)
    }

    /// Counts a call, and unless it is recursive, opens its first run and returns its start.
    #[inline(always)]
    pub fn begin(&self, exact: bool) -> Option<u64> {
        let calls = self.count_call();
        if self.is_open() {
            return None;
        }
        let timing = match exact {
            true => Timing::exact(),
            false => (self.sampler).begin(calls, |ticks, calls| self.add_unbroken(ticks, calls)),
        };
        self.open(Run::First, timing.weight, Usage::at(timing.start));
        Some(timing.start)
    }

    /// Does as [`Stats::begin`] if the call is to go untimed, and otherwise nothing.
    #[inline(always)]
    pub fn begin_untimed(&self) -> Option<()> {
        let timing = (!self.is_open()).then(|| self.sampler.skip())??;
        self.count_call();
        self.open(Run::First, 0, Usage::at(timing.start));
        Some(())
    }

    /// No run may be open.
    #[inline(always)]
    pub fn open(&self, run: Run, weight: u32, began: Usage) {
        self.began.set(began);
        self.run
            .store(u64::from(weight) << RUN_BITS | run as u64, Release);
    }

    #[inline(always)]
    pub fn close(&self) {
        self.run.store(0, Relaxed);
    }

    #[inline(always)]
    fn timing(&self) -> Timing {
        Timing {
            start: self.began.ticks.get(),
            weight: (self.run.load(Relaxed) >> RUN_BITS) as u32,
        }
    }

    /// Closes a first run that was not timed, unless it may have been long.
    #[inline(always)]
    pub fn end_untimed(&self) -> bool {
        let can = !self.sampler.needs_end(self.timing());
        if can {
            self.close_first_run();
        }
        can
    }

    /// Ends a call in its first run.
    #[inline(always)]
    pub fn end(&self, now: u64, exact: bool) {
        let timing = self.timing();
        let weight = if exact {
            1
        } else {
            self.sampler.end(timing, now)
        };
        self.close_first_run();
        if weight != 0 {
            fence(Release);
            self.add_unbroken(now.saturating_sub(timing.start), weight);
        }
    }

    /// Closes the first run of a call that goes on, and returns the call's start.
    pub fn suspend(&self, now: u64, exact: bool) -> u64 {
        let timing = self.timing();
        let weight = if exact {
            1
        } else {
            self.sampler.weigh(timing, now)
        };
        self.close_first_run();
        fence(Release);
        self.runs.add(now.saturating_sub(timing.start) * weight);
        if weight == 0 { now } else { timing.start }
    }

    /// Ends the open first run on behalf of its thread, whose allocations since are not the call's.
    pub fn end_from_elsewhere(&self, now: u64) {
        let timing = self.timing();
        self.close();
        self.counted_early.allocs.set(0);
        self.counted_early.bytes.set(0);
        self.add_unbroken(now.saturating_sub(timing.start), 1);
    }

    #[inline(always)]
    fn close_first_run(&self) {
        self.close();
        if Local::get().heap.allocs.get() != self.began.allocs.get() {
            fence(Release);
            self.add_allocations(Usage::at(0).since(self.began.get()));
        }
    }

    /// Adds a run of a resumable call. If it was the open one, it has been closed.
    #[inline(always)]
    pub fn add_run(&self, used: Usage) {
        fence(Release);
        self.runs.add(used.ticks);
        self.add_allocations(used);
    }

    #[inline(always)]
    pub fn add_idle(&self, ticks: u64) {
        self.idle.add(ticks);
    }

    /// The duration of a call whose runs and waits have been added.
    #[inline(always)]
    pub fn add_broken(&self, ticks: u64) {
        self.broken.add(ticks);
        self.add_duration(ticks, 1);
    }

    #[inline(always)]
    fn add_unbroken(&self, ticks: u64, weight: u64) {
        self.unbroken.add(ticks.wrapping_mul(weight));
        self.add_duration(ticks, weight);
    }

    #[inline(always)]
    fn add_duration(&self, ticks: u64, weight: u64) {
        if ticks > self.max.get() {
            self.max.set(ticks);
        }
        self.histogram.add(ticks, weight);
    }

    #[inline(always)]
    fn add_allocations(&self, used: Usage) {
        self.allocs.add(used.allocs);
        self.bytes.add(used.bytes);
    }

    /// What the open run has used so far. `of_thread` reads the usage of the stats' thread.
    pub fn open_usage(&self, of_thread: impl FnOnce() -> Option<Usage>) -> Option<Usage> {
        let now = self.is_open().then(of_thread)??;
        // Read after `now`, so that a run which has begun meanwhile has used nothing.
        fence(Acquire);
        let run = Some(self.run.load(Acquire)).filter(|&it| it != 0)?;
        let used = now.since(self.began.get());
        // The start of an untimed run is too rough for any but a long one.
        let is_known = run >> RUN_BITS != 0 || sampler::is_long(used.ticks);
        let ticks = if is_known { used.ticks } else { 0 };
        Some(Usage { ticks, ..used })
    }

    /// What was used since the last time, by the open run too.
    pub fn take(&self, of_thread: impl FnOnce() -> Option<Usage>) -> Sums {
        // Timing a call adds one read of the clock to it.
        let cost = clock::read_cost();
        let buckets = self.histogram.take();
        let buckets: Vec<_> = buckets
            .map(|(ticks, calls)| (ticks.saturating_sub(cost), calls))
            .collect();
        let costs = cost * buckets.iter().map(|it| it.1).sum::<u64>();
        let (unbroken, runs) = (self.unbroken.take(), self.runs.take());
        let (allocs, bytes) = (self.allocs.take(), self.bytes.take());
        fence(Acquire);
        let open = self.open_usage(of_thread).unwrap_or_default();
        let early = &self.counted_early;
        Sums {
            calls: self.calls.take(),
            busy: not_yet_counted(&early.ticks, unbroken + runs, open.ticks).saturating_sub(costs),
            idle: self.idle.take(),
            allocs: not_yet_counted(&early.allocs, allocs, open.allocs),
            bytes: not_yet_counted(&early.bytes, bytes, open.bytes),
            estimated: self.sampler.take_has_skipped(),
            durations: Durations {
                sum: (unbroken + self.broken.take()).saturating_sub(costs),
                max: self.max.take().saturating_sub(cost),
                buckets,
            },
        }
    }

    /// Forgets a run that will never end, as its thread has exited.
    pub fn abandon_run(&self) {
        self.close();
        self.counted_early.set(Usage::default());
    }
}

/// `closed` and `open` together, less what was counted `early`, which is brought up to date.
fn not_yet_counted(early: &Word, closed: u64, open: u64) -> u64 {
    let new = (closed + open).saturating_sub(early.get());
    early.set(early.get() + new - closed);
    new
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_counts_once_wherever_its_thread_is_when_the_collector_looks() {
        let usage = |amount| Usage {
            ticks: amount,
            allocs: amount,
            bytes: amount,
        };
        let stats = Stats::new(1);
        let take_at = |now| {
            let sums = stats.take(|| Some(usage(now)));
            assert_eq!([sums.allocs, sums.bytes], [sums.busy; 2]);
            sums.busy
        };
        stats.open(Run::Resumed, 1, usage(100));
        assert_eq!([take_at(90), take_at(130), take_at(150)], [0, 30, 20]);
        stats.close();
        assert_eq!(take_at(165), 0);
        stats.add_run(usage(60));
        stats.open(Run::Resumed, 1, usage(200));
        assert_eq!([take_at(205), take_at(205)], [15, 0]);
    }
}
