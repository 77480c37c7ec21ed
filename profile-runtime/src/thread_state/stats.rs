//! One thread's counts and durations for each mark that it has run.

use std::sync::OnceLock;

use crate::sys::clock;
use crate::sys::word::Word;

/// Slots, by which marks are numbered, fit in this many bits.
pub const SLOT_BITS: u32 = 19;
/// Buckets in each doubling of a duration: a percentile is within 3.2%.
const STEPS: usize = 16;
const ROWS: usize = 48;
/// Durations below this, where the cost of recording matters most, have a bucket each.
const SHORT: usize = 64;
const FIRST_PAGE: usize = 32;
const PAGES: usize = (SLOT_BITS + 1 - FIRST_PAGE.ilog2()) as usize;

/// A sum that its thread adds to and the collector takes from, neither waiting for the other.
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

    fn take(&self) -> u64 {
        let added = self.added.get();
        added.wrapping_sub(self.taken.replace(added))
    }
}

/// Durations are in ticks.
#[repr(C, align(64))]
pub struct Stats {
    pub slot: u32,
    /// Nonzero while a call is active on the thread, so that recursion is told apart. For a
    /// function's call, it is one more than the call's weight.
    pub active: Word,
    /// The start of that call, and the thread's allocations and bytes then.
    pub began: [Word; 3],
    pub calls: Tally,
    pub pace: Pace,
    total: Tally,
    max: Word,
    /// The part of `total` that futures spent suspended.
    pub idle: Tally,
    pub estimates: Tally,
    allocs: Tally,
    bytes: Tally,
    short: [Tally; SHORT],
    histogram: [OnceLock<Box<[Tally; STEPS]>>; ROWS],
}

/// The state of the choice of which calls are timed.
#[derive(Default)]
#[repr(C)]
pub struct Pace {
    /// Calls left in the gap, the one that ends it included.
    pub left: Word,
    /// When the clock was last read.
    pub stamp: Word,
    /// The length of the gap; 0 while every call is timed.
    pub gap: Word,
    /// The last duration that was not slow.
    pub last: Word,
    /// Of those durations: their number, and the bits of their sum, to which slow calls add too,
    /// and of their sum of squares.
    pub count: Word,
    pub sum: Word,
    pub squares: Word,
    /// About how many ticks the slow calls in gaps took.
    pub missed: Word,
    pub mean_gap: Word,
    pub epoch: Word,
    /// The count of calls and the time, at the last review.
    pub reviewed: [Word; 2],
}

/// Makes a value as the profiler's own work, off the hot path.
#[inline(always)]
fn lazily<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    #[cold]
    fn first<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
        let _own = super::own_work();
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

/// The middle of a bucket.
fn duration_of(row: usize, step: usize) -> u64 {
    match row {
        0 => step as u64,
        _ => (((2 * (STEPS + step) + 1) as u64) << (row - 1)) / 2,
    }
}

impl Stats {
    fn new(slot: u32) -> Self {
        Self {
            slot,
            active: Word::default(),
            began: Default::default(),
            calls: Tally::default(),
            pace: Pace::default(),
            total: Tally::default(),
            max: Word::default(),
            idle: Tally::default(),
            estimates: Tally::default(),
            allocs: Tally::default(),
            bytes: Tally::default(),
            short: std::array::from_fn(|_| Tally::default()),
            histogram: [const { OnceLock::new() }; ROWS],
        }
    }

    /// A call that took `ticks`, and stands for `weight` calls.
    #[inline(always)]
    pub fn add_duration(&self, ticks: u64, weight: u64) {
        self.total.add(ticks.wrapping_mul(weight));
        if ticks > self.max.get() {
            self.max.set(ticks);
        }
        let tally = self.short.get(ticks as usize).unwrap_or_else(|| {
            let (row, step) = bucket(ticks);
            &lazily(&self.histogram[row], Box::default)[step]
        });
        tally.add(weight);
    }

    #[inline(always)]
    pub fn add_allocations(&self, allocs: u64, bytes: impl FnOnce() -> u64) {
        if allocs != 0 {
            self.allocs.add(allocs);
            self.bytes.add(bytes());
        }
    }

    /// What was added since the last time.
    fn take(&self) -> Sums {
        let rows = self.histogram.iter().enumerate();
        let buckets = rows
            .filter_map(|(row, steps)| Some((row, steps.get()?)))
            .flat_map(|(row, steps)| {
                steps
                    .iter()
                    .enumerate()
                    .map(move |(step, it)| (duration_of(row, step), it.take()))
            });
        // Timing a call adds one read of the clock to it.
        let cost = clock::read_cost();
        let durations = (0..)
            .zip(self.short.iter().map(Tally::take))
            .chain(buckets)
            .filter(|it| it.1 != 0)
            .map(|(ticks, calls): (u64, u64)| (ticks.saturating_sub(cost), calls));
        let durations: Vec<_> = durations.collect();
        let timed: u64 = durations.iter().map(|it| it.1).sum();
        Sums {
            calls: self.calls.take(),
            total: self.total.take().saturating_sub(timed * cost),
            idle: self.idle.take(),
            max: self.max.take().saturating_sub(cost),
            allocs: self.allocs.take(),
            bytes: self.bytes.take(),
            estimated: self.estimates.take() != 0,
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

type Page = Box<[OnceLock<Box<Stats>>]>;

/// A thread's [`Stats`] by slot, in pages that double in size and never move.
pub struct Table([OnceLock<Page>; PAGES]);

impl Table {
    pub const fn new() -> Self {
        Self([const { OnceLock::new() }; PAGES])
    }

    pub fn get(&self, slot: u32) -> &Stats {
        let place = slot as usize + FIRST_PAGE;
        let size = 1 << place.ilog2();
        let page = &self.0[(place.ilog2() - FIRST_PAGE.ilog2()) as usize];
        let page = lazily(page, move || (0..size).map(|_| OnceLock::new()).collect());
        lazily::<Box<Stats>>(&page[place - size], || Box::new(Stats::new(slot)))
    }

    /// Whether no thread has ever counted a call in it.
    pub fn is_unused(&self) -> bool {
        self.0.iter().all(|page| page.get().is_none())
    }

    /// Hands over, by slot, what was added since the last time. There is one taker at a time.
    pub fn take(&self, mut take: impl FnMut(u32, Sums)) {
        for page in self.0.iter().filter_map(OnceLock::get) {
            for (slot, stats) in (page.len() - FIRST_PAGE..).zip(page) {
                let sums = stats.get().map(|it| it.take());
                if let Some(sums) = sums.filter(|it| it.calls != 0 || !it.durations.is_empty()) {
                    take(slot as u32, sums);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_stands_for_its_durations_within_a_thirty_second() {
        for ticks in (0..5000).chain((0..200).map(|n| 1.15f64.powi(n) as u64)) {
            let (row, step) = bucket(ticks);
            assert!(
                duration_of(row, step).abs_diff(ticks) * 32 <= ticks,
                "{ticks}"
            );
        }
    }

    #[test]
    fn each_slot_is_taken_once() {
        let (table, slots) = (Table::new(), [1, 31, 32, 95, 96, (1 << SLOT_BITS) - 1]);
        assert!(table.is_unused());
        for slot in slots.into_iter().rev() {
            table.get(slot).calls.add(slot.into());
            assert!(!table.is_unused());
        }
        let mut taken = Vec::new();
        for _ in 0..2 {
            table.take(|slot, sums| taken.push((slot, sums.calls)));
        }
        assert_eq!(taken, slots.map(|slot| (slot, slot.into())));
    }
}
