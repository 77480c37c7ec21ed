//! Bounds the memory that all recordings together keep for stacks, rows and names.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::capture::heap;

/// The part of `max_memory` that is set aside for what is not counted here: our code and threads,
/// the queue, and the debug info that is read for names.
const RESERVED: usize = 24_000_000;

/// What a live heap sample costs, in the allocator's table and in a profile's.
pub const LIVE_SAMPLE_BYTES: usize = 300;

static LIMIT: AtomicUsize = AtomicUsize::new(0);
static USED: AtomicUsize = AtomicUsize::new(0);

/// `max_memory` is the highest that any recording allows.
pub fn set(max_memory: u64) {
    LIMIT.store(usize::try_from(max_memory).unwrap_or(usize::MAX), Relaxed);
    heap::limit_live_samples(total() / 2 / LIVE_SAMPLE_BYTES);
}

/// The bytes that may be charged in all.
pub fn total() -> usize {
    LIMIT.load(Relaxed).saturating_sub(RESERVED).max(8_000_000)
}

/// The bytes that nothing has charged.
pub fn free() -> usize {
    total().saturating_sub(USED.load(Relaxed))
}

/// Bytes that count as used until this is dropped.
#[derive(Default)]
pub struct Charge(usize);

impl Charge {
    pub fn new(bytes: usize) -> Self {
        USED.fetch_add(bytes, Relaxed);
        Self(bytes)
    }

    pub fn add(&mut self, bytes: usize) {
        USED.fetch_add(bytes, Relaxed);
        self.0 += bytes;
    }

    pub fn bytes(&self) -> usize {
        self.0
    }
}

/// A table is copied only for a snapshot, and the original's charge includes room for that.
impl Clone for Charge {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        USED.fetch_sub(self.0, Relaxed);
    }
}
