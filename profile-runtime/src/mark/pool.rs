//! Numbered cells that are never freed, so that the collector can read them all with no lock.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::*};

use super::tally::lazily;
use crate::thread_state::local::Local;

const FIRST_PAGE: u32 = 32;
const PAGES: usize = (u32::BITS - FIRST_PAGE.ilog2()) as usize;
/// The pool doubles when this many cells, picked at random, are all taken.
const MAX_TRIES: usize = 32;

/// In pages that double in size and never move.
pub struct Pages<T>([OnceLock<Box<[T]>>; PAGES]);

impl<T: Default> Pages<T> {
    pub const fn new() -> Self {
        Self([const { OnceLock::new() }; PAGES])
    }

    /// Makes the cell's page if there is none.
    #[inline]
    pub fn get(&self, number: u32) -> &T {
        let place = number + FIRST_PAGE;
        let size = 1 << place.ilog2();
        let page = &self.0[(place.ilog2() - FIRST_PAGE.ilog2()) as usize];
        let page = lazily(page, move || (0..size).map(|_| T::default()).collect());
        &page[(place - size) as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().filter_map(OnceLock::get).flatten()
    }
}

/// Pages whose cells any thread may claim.
pub struct Pool<T> {
    pub cells: Pages<T>,
    size: AtomicU32,
}

impl<T: Default> Pool<T> {
    pub const fn new() -> Self {
        Self {
            cells: Pages::new(),
            size: AtomicU32::new(FIRST_PAGE),
        }
    }

    /// The first cell that `claim` succeeds with, and its number, which is never 0.
    #[cold]
    pub fn find(&self, claim: impl Fn(&T) -> bool) -> (u32, &T) {
        loop {
            let size = self.size.load(Relaxed);
            let numbers = (0..MAX_TRIES).map(|_| 1 + Local::get().random() as u32 % (size - 1));
            let mut cells = numbers.map(|number| (number, self.cells.get(number)));
            if let Some(found) = cells.find(|it| claim(it.1)) {
                return found;
            }
            self.size.fetch_max(2 * size + FIRST_PAGE, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicBool;

    use super::*;

    #[test]
    fn a_pool_grows_with_the_cells_in_use_and_not_with_their_turnover() {
        const IN_USE: usize = 1000;
        let pool = Pool::<AtomicBool>::new();
        let claim = || pool.find(|it| !it.swap(true, Relaxed)).1;
        let mut held: Vec<_> = (0..IN_USE).map(|_| claim()).collect();
        for turn in 0..100_000 {
            held[turn % IN_USE].store(false, Relaxed);
            held[turn % IN_USE] = claim();
        }
        assert_eq!(
            pool.cells.iter().filter(|it| it.load(Relaxed)).count(),
            IN_USE
        );
        // To grow further, 32 tries must all fail with three cells in four free: once in 10^14 runs.
        assert!(pool.cells.iter().count() < 5 * IN_USE);
    }
}
