//! What a call uses: time and allocations.

use crate::sys::word::Word;
use crate::thread_state::local::Local;

/// A reading of the clock and of one thread's counters, or the difference of two.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub ticks: u64,
    pub allocs: u64,
    pub bytes: u64,
}

impl Usage {
    /// The calling thread's, `ticks` being the time.
    #[inline(always)]
    pub fn at(ticks: u64) -> Self {
        let local = Local::get();
        Self {
            ticks,
            allocs: local.heap.allocs.get(),
            bytes: local.heap.bytes.get(),
        }
    }

    #[inline(always)]
    pub fn since(self, before: Self) -> Self {
        Self {
            ticks: self.ticks.saturating_sub(before.ticks),
            allocs: self.allocs.saturating_sub(before.allocs),
            bytes: self.bytes.saturating_sub(before.bytes),
        }
    }
}

/// A [`Usage`] with one writer, which other threads may read.
#[derive(Default)]
#[repr(C)]
pub struct SharedUsage {
    pub ticks: Word,
    pub allocs: Word,
    pub bytes: Word,
}

impl SharedUsage {
    #[inline(always)]
    pub fn get(&self) -> Usage {
        Usage {
            ticks: self.ticks.get(),
            allocs: self.allocs.get(),
            bytes: self.bytes.get(),
        }
    }

    #[inline(always)]
    pub fn set(&self, usage: Usage) {
        self.ticks.set(usage.ticks);
        self.allocs.set(usage.allocs);
        self.bytes.set(usage.bytes);
    }
}
