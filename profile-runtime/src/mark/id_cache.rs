//! Remembers ids by a hash of what they stand for, so that finding one again takes no lock.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::slots;

const INDEX_BITS: u32 = 12;
const ID: u64 = (1 << slots::BITS) - 1;

/// An entry is the low bits of a hash above an id, in a place that its high bits give. So 56 bits of
/// two hashes must agree for one to be taken for the other.
pub struct IdCache([AtomicU64; 1 << INDEX_BITS]);

impl IdCache {
    pub const fn new() -> Self {
        Self([const { AtomicU64::new(0) }; 1 << INDEX_BITS])
    }

    #[inline(always)]
    fn places(&self, hash: u64) -> [&AtomicU64; 2] {
        let at = (hash >> (u64::BITS - INDEX_BITS)) as usize;
        [&self.0[at], &self.0[at ^ 1]]
    }

    #[inline(always)]
    pub fn get(&self, hash: u64) -> Option<u32> {
        let id_in = |place: &AtomicU64| {
            let id = place.load(Relaxed) ^ hash << slots::BITS;
            (1..=ID).contains(&id).then_some(id as u32)
        };
        let [first, second] = self.places(hash);
        id_in(first).or_else(|| id_in(second))
    }

    /// `id` is not 0, and fits in [`slots::BITS`].
    pub fn insert(&self, hash: u64, id: u32) {
        let [first, second] = self.places(hash);
        second.store(
            first.swap(hash << slots::BITS | u64::from(id), Relaxed),
            Relaxed,
        );
    }
}
