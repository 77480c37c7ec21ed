//! Decides which calls are timed.
//!
//! Every call is, until a mark runs so often that reading the clock would distort it. Then gaps of
//! random length are left, and the call that ends a gap stands for all of it. The gaps grow only
//! as far as keeps the total's standard error near 1%, so a mark with a heavy tail stays timed.
//!
//! Long calls are not left to chance. An untimed call looks at the coarse clock as it begins and
//! ends. If that has moved, it reads the real one, and takes the last timed call as its start. Where
//! there is no coarse clock, no gaps are left.
//!
//! Slow calls, between those and the usual ones, may be too rare for any sample. One never stands
//! for others, and the coarse clock tells how much time those in gaps took: while that is more than
//! a small share of the total, no gaps are left.

use std::time::Duration;

use super::tally::Tally;
use crate::sys::word::Word;
use crate::sys::{clock, coarse_clock};
use crate::thread_state::local::Local;

/// A call this long is always recorded, and stands for itself alone. With a coarse clock whose steps
/// are over 4 ms, it is a step and [`LATE_STEP`].
const LONG: Duration = Duration::from_millis(5);
const LATE_STEP: Duration = Duration::from_millis(1);
/// A coarse clock that has not moved for this many steps has stopped.
const MAX_STILL_STEPS: u64 = 25;
/// A call this slow stands for itself alone, if it is timed.
const SLOW: Duration = Duration::from_micros(250);
/// The share of the total that may be lost with slow calls in gaps.
const MAX_MISSED: f64 = 0.02;
/// Calls that come faster than this would lose over 1% to the clock.
const HOT: Duration = Duration::from_micros(3);
const MAX_MEAN_GAP: f64 = 128.0;
/// With mean gap `k`, the total's relative variance is `(k - 1) Σx² / (Σx)²`. Gaps grow as calls
/// add up, so the variance over the whole run is about half of this.
const VARIANCE: f64 = 2e-4;
const REVIEW_EVERY: u64 = 256;

#[repr(align(64))]
struct Shared {
    /// The coarse clock's step in ticks; 0 if there is none.
    step: Word,
    /// [`LONG`] in ticks.
    long: Word,
    /// [`SLOW`] in ticks.
    slow: Word,
    /// Counts the moments at which some recording began or was cut.
    epoch: Word,
}

static SHARED: Shared = Shared {
    step: Word::new(0),
    long: Word::new(u64::MAX),
    slow: Word::new(u64::MAX),
    epoch: Word::new(0),
};

/// Has every sampler forget its past, as earlier calls say nothing of a new total's error.
pub fn restart() {
    let step = coarse_clock::start().unwrap_or_default();
    SHARED.step.set(clock::to_ticks(step));
    SHARED.long.set(clock::to_ticks(LONG.max(step + LATE_STEP)));
    SHARED.slow.set(clock::to_ticks(SLOW));
    SHARED.epoch.add(1);
}

/// Whether a call of so many ticks is recorded even if it was not timed.
pub fn is_long(ticks: u64) -> bool {
    ticks >= SHARED.long.get()
}

/// How one call is timed.
#[derive(Clone, Copy, Default)]
pub struct Timing {
    /// For an untimed call, the latest moment known to be before it.
    pub start: u64,
    /// How many calls it stands for; 0 if it is not timed.
    pub weight: u32,
}

impl Timing {
    /// Of a call that begins now and stands for itself.
    #[inline(always)]
    pub fn exact() -> Self {
        Self {
            start: clock::ticks(),
            weight: 1,
        }
    }
}

/// Picks among one thread's calls of one mark. Times are in ticks.
#[derive(Default)]
#[repr(C)]
pub struct AdaptiveSampler {
    /// Calls left in the gap, the one that ends it included.
    left: Word,
    /// When the clock was last read.
    last_read: Word,
    /// The coarse clock as it was at some time before that.
    coarse: Word,
    /// The length of the gap; 0 while every call is timed.
    gap: Word,
    /// The last duration that was not slow.
    usual: Word,
    /// Of those durations: their number, their sum, to which slow calls add too, and the sum of
    /// their squares. The sums are the bits of an `f64`.
    count: Word,
    sum: Word,
    squares: Word,
    /// About how long the slow calls in gaps took.
    missed: Word,
    mean_gap: Word,
    epoch: Word,
    /// The count of calls and the time, at the last review.
    reviewed_calls: Word,
    reviewed_at: Word,
    /// When the coarse clock was last seen to have moved.
    coarse_moved_at: Word,
    /// Grows while gaps are left.
    skips: Tally,
}

fn float(word: &Word) -> f64 {
    f64::from_bits(word.get())
}

impl AdaptiveSampler {
    /// Begins an untimed call, if one is due.
    #[inline(always)]
    pub fn skip(&self) -> Option<Timing> {
        let left = self.left.get();
        (left > 1 && coarse_clock::read() == self.coarse.get()).then(|| {
            self.left.set(left - 1);
            Timing {
                start: self.last_read.get(),
                weight: 0,
            }
        })
    }

    /// `calls` counts this call too. Where a gap is cut short, `add_skipped` is given the likely
    /// duration of its calls, and their number.
    #[inline(always)]
    pub fn begin(&self, calls: u64, add_skipped: impl FnOnce(u64, u64)) -> Timing {
        if let Some(untimed) = self.skip() {
            return untimed;
        }
        let plans = self.left.get() != 0 || calls.is_multiple_of(REVIEW_EVERY);
        let weight = if plans {
            self.plan(calls, add_skipped)
        } else {
            1
        };
        let start = clock::ticks();
        self.last_read.set(start);
        Timing { start, weight }
    }

    /// Returns the weight of the call that begins, and lays out the next gap if one is due.
    #[cold]
    fn plan(&self, calls: u64, add_skipped: impl FnOnce(u64, u64)) -> u32 {
        if self.coarse.replace(coarse_clock::read()) != self.coarse.get() {
            self.coarse_moved_at.set(clock::ticks());
        }
        // The first call after the coarse clock moves is timed for itself, outside the gap.
        let within_gap = self.left.get() > 1;
        if within_gap || calls.wrapping_sub(self.reviewed_calls.get()) >= REVIEW_EVERY {
            self.review(calls);
        }
        let mean = self.mean_gap.get();
        if within_gap && mean > 1 {
            return 1;
        }
        let next = if mean > 1 {
            mean.div_ceil(2) + Local::get().random() % (mean | 1)
        } else {
            0
        };
        let (gap, left) = (self.gap.replace(next), self.left.replace(next));
        self.skips.add(next | gap);
        if within_gap {
            // The mark has cooled, and this call says nothing of those that were skipped.
            add_skipped(self.usual.get(), gap - left);
            return 1;
        }
        gap.max(1) as u32
    }

    /// Whether the call that ends now must read the clock.
    #[inline(always)]
    pub fn needs_end(&self, timing: Timing) -> bool {
        timing.weight != 0 || coarse_clock::read() != self.coarse.get()
    }

    /// Learns from a call that ended at `end`, and returns how many calls it stands for.
    #[inline(always)]
    pub fn end(&self, timing: Timing, end: u64) -> u64 {
        let (ticks, weight) = (end.saturating_sub(timing.start), u64::from(timing.weight));
        if ticks >= SHARED.slow.get() {
            return self.weigh_slow(ticks, weight != 0);
        }
        if weight != 0 {
            let part = (ticks * weight) as i64 as f64;
            self.last_read.set(end);
            self.usual.set(ticks);
            self.count.add(weight);
            self.sum.set((float(&self.sum) + part).to_bits());
            self.squares
                .set((float(&self.squares) + part * ticks as i64 as f64).to_bits());
        }
        weight
    }

    /// How many first runs one stands for whose call goes on. It teaches nothing of calls' durations.
    pub fn weigh(&self, timing: Timing, end: u64) -> u64 {
        let ticks = end.saturating_sub(timing.start);
        match self.needs_end(timing) && ticks >= SHARED.slow.get() {
            true => self.weigh_slow(ticks, timing.weight != 0),
            false => timing.weight.into(),
        }
    }

    /// How many calls a slow one stands for.
    #[cold]
    fn weigh_slow(&self, ticks: u64, is_timed: bool) -> u64 {
        if is_long(ticks) {
            return 1;
        }
        if is_timed {
            self.sum.set((float(&self.sum) + ticks as f64).to_bits());
        } else {
            // Of calls shorter than a step, one is noticed for each step that they take together.
            self.missed.add(ticks.max(SHARED.step.get()));
        }
        is_timed.into()
    }

    /// Sets the mean length of the gaps to come.
    fn review(&self, calls: u64) {
        if self.epoch.replace(SHARED.epoch.get()) != self.epoch.get() {
            [&self.count, &self.sum, &self.squares, &self.missed]
                .iter()
                .for_each(|it| it.set(0));
        }
        let (now, hot) = (clock::ticks(), clock::to_ticks(HOT) as f64);
        let recent = calls.wrapping_sub(self.reviewed_calls.replace(calls)) as f64;
        let took = now.wrapping_sub(self.reviewed_at.replace(now)) as f64;
        let sum = float(&self.sum);
        let is_hot = took < recent * hot && sum < self.count.get() as f64 * hot;
        let is_moving =
            now.saturating_sub(self.coarse_moved_at.get()) < MAX_STILL_STEPS * SHARED.step.get();
        let mean = if is_hot && is_moving && self.missed.get() as f64 <= MAX_MISSED * sum {
            1.0 + VARIANCE * sum * sum / float(&self.squares)
        } else {
            1.0
        };
        self.mean_gap.set(mean.clamp(1.0, MAX_MEAN_GAP) as u64);
    }

    /// For the collector: whether calls have gone untimed since it last asked.
    pub fn take_has_skipped(&self) -> bool {
        self.skips.take() != 0
    }
}
