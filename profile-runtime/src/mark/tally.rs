//! Sums and histograms that one thread adds to and the collector takes from, neither waiting.

use std::sync::OnceLock;

use crate::sys::word::Word;
use crate::thread_state::own_work;

/// Buckets in each doubling of a duration: a percentile is within 3.2%.
const STEPS: usize = 16;
const ROWS: usize = 48;
/// Durations below this, where the cost of recording matters most, have a bucket each.
const SHORT: usize = 64;

#[derive(Default)]
pub struct Tally {
    added: Word,
    taken: Word,
}

impl Tally {
    /// Returns all that was ever added.
    #[inline(always)]
    pub fn add(&self, amount: u64) -> u64 {
        self.added.add(amount)
    }

    /// What was added since the last time.
    pub fn take(&self) -> u64 {
        let added = self.added.get();
        added.wrapping_sub(self.taken.replace(added))
    }
}

/// Counts calls by their duration in ticks.
pub struct Histogram {
    short: [Tally; SHORT],
    rows: [OnceLock<Box<[Tally; STEPS]>>; ROWS],
}

impl Default for Histogram {
    fn default() -> Self {
        Self {
            short: std::array::from_fn(|_| Tally::default()),
            rows: [const { OnceLock::new() }; ROWS],
        }
    }
}

impl Histogram {
    #[inline(always)]
    pub fn add(&self, ticks: u64, calls: u64) {
        let tally = self.short.get(ticks as usize).unwrap_or_else(|| {
            let (row, step) = bucket(ticks);
            &lazily(&self.rows[row], Box::default)[step]
        });
        tally.add(calls);
    }

    /// The durations added since the last time, shortest first, each with its calls.
    pub fn take(&self) -> impl Iterator<Item = (u64, u64)> {
        let rows = self.rows.iter().enumerate();
        let long = rows
            .filter_map(|(row, steps)| Some((row, steps.get()?)))
            .flat_map(|(row, steps)| (0..STEPS).map(move |it| (duration_of(row, it), &steps[it])));
        let all = (0..).zip(&self.short).chain(long);
        all.map(|(ticks, calls)| (ticks, calls.take()))
            .filter(|&(_, calls)| calls != 0)
    }
}

/// Makes a value as the profiler's own work, off the hot path.
#[inline(always)]
pub fn lazily<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    #[cold]
    fn first<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
        let _own = own_work();
        cell.get_or_init(make)
    }
    cell.get().unwrap_or_else(|| first(cell, make))
}

#[inline(always)]
fn bucket(ticks: u64) -> (usize, usize) {
    let row = (ticks >> 3 | 1).ilog2() as usize;
    (
        row.min(ROWS - 1),
        (ticks >> row.saturating_sub(1)) as usize % STEPS,
    )
}

/// The duration that stands for `ticks` in a histogram.
pub fn rounded(ticks: u64) -> u64 {
    let (row, step) = bucket(ticks);
    duration_of(row, step)
}

/// The middle of a bucket.
fn duration_of(row: usize, step: usize) -> u64 {
    match row {
        0 => step as u64,
        _ => (((2 * (STEPS + step) + 1) as u64) << (row - 1)) / 2,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_stands_for_its_durations_within_a_thirty_second() {
        for ticks in (0..5000).chain((0..200).map(|n| 1.15f64.powi(n) as u64)) {
            assert!(rounded(ticks).abs_diff(ticks) * 32 <= ticks, "{ticks}");
        }
    }
}
