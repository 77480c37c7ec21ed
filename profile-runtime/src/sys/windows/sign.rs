//! Shows the sampler, which can't read their thread-locals, which threads do the profiler's work.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Each holds the id of a thread at work, or 0. A thread that finds its place taken goes unseen.
static PLACES: [AtomicU32; 1024] = [const { AtomicU32::new(0) }; 1024];

/// Thread ids are multiples of four.
fn place(tid: u32) -> &'static AtomicU32 {
    &PLACES[tid as usize / 4 % PLACES.len()]
}

/// Marks the thread as at the profiler's work until it is dropped.
pub struct Sign(&'static AtomicU32);

impl Sign {
    /// `None` if the thread's place is taken already.
    #[inline]
    pub fn put_up(tid: u32) -> Option<Self> {
        place(tid).compare_exchange(0, tid, Relaxed, Relaxed).ok()?;
        Some(Self(place(tid)))
    }

    pub fn is_up(tid: u32) -> bool {
        place(tid).load(Relaxed) == tid
    }
}

impl Drop for Sign {
    #[inline]
    fn drop(&mut self) {
        self.0.store(0, Relaxed);
    }
}
