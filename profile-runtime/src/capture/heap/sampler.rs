//! Picks the allocations to sample. Runs inside the allocator, and touches only the thread's words.
//!
//! A block of `rate` bytes or more is always recorded. The bytes of the smaller ones are cut into
//! stretches of `rate`, and each stretch has one sample, at a random byte. Every byte has the same
//! chance, so no pattern biases an estimate, and blocks that live and die together are estimated to
//! within a sample.

use super::live;
use crate::thread_state::counters::Sampling;
use crate::thread_state::local::Local;

/// How many blocks the one of `size` that was just counted stands for, if it is a sample.
/// A `rate` of 0 takes none.
pub fn objects(local: &Local, size: u64, rate: u64) -> Option<f64> {
    let (state, bytes) = (&local.heap.sampling, local.heap.bytes.get());
    let start = bytes.wrapping_sub(size);
    let is_stale = state.sample_at.get() <= start;
    if state.asked_rate.replace(rate) != rate || is_stale {
        state.rate.set(live::affordable(rate));
        state.stretch_end.set(start);
        begin_stretch(local, state);
    }
    if rate == 0 {
        return None;
    }
    let objects = if size >= state.rate.get() || state.rate.get() == 1 {
        for position in [&state.sample_at, &state.stretch_end] {
            position.set(position.get().saturating_add(size));
        }
        Some(1.0)
    } else {
        let mut weight = 0.0;
        while state.sample_at.get() <= bytes && state.stretch_end.get() != u64::MAX {
            weight += state.stretch.get() as f64;
            begin_stretch(local, state);
        }
        (weight != 0.0).then(|| weight / size as f64)
    };
    state.rate.set(live::affordable(rate));
    objects
}

fn begin_stretch(local: &Local, state: &Sampling) {
    let (start, length) = (state.stretch_end.get(), state.rate.get());
    let offset = (local.random_fraction() * length as f64).ceil() as u64;
    state.stretch.set(length);
    state.sample_at.set(start.saturating_add(offset));
    state.stretch_end.set(start.saturating_add(length));
}

/// The thread's count of bytes at which [`objects`] must next be asked.
pub fn next_look(local: &Local) -> u64 {
    let (state, bytes) = (&local.heap.sampling, local.heap.bytes.get());
    match state.rate.get() {
        0 => u64::MAX,
        1 => 0,
        // No block that is always recorded may slip by.
        rate => state.sample_at.get().min(bytes.saturating_add(rate)),
    }
}
