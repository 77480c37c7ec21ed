//! What the heap and CPU samplers count on each thread.

use std::sync::atomic::AtomicU64;

use crate::sys::word::LocalWord;

/// 0 while nothing needs to see allocations. A change sends every thread down the slow path once.
pub static EPOCH: AtomicU64 = AtomicU64::new(0);
/// Below this, [`EPOCH`] numbers the heap sampler's settings. Above, it counts users of the private heap.
pub const ONE_APART: u64 = 1 << 48;

/// One thread's allocations while anything watched.
pub struct Counters {
    pub allocs: LocalWord,
    pub bytes: LocalWord,
    /// `allocs` and `bytes` as the profiler's work last began. That work adds to both until it ends.
    pub(super) allocs_before_own: LocalWord,
    pub(super) bytes_before_own: LocalWord,
    /// Counts every free only under `count_frees`.
    pub frees: LocalWord,
    /// The value of `bytes` at which to leave the fast path.
    pub look_at: LocalWord,
    pub epoch: LocalWord,
    pub sampling: Sampling,
    pub published: [LocalWord; 3],
    /// Nonzero while a budget wants to see each allocation.
    pub audited: LocalWord,
    /// Nonzero while the thread holds a lock of the live samples.
    pub in_live_set: LocalWord,
}

/// Where the heap sampler stands. Positions are values of [`Counters::bytes`].
pub struct Sampling {
    pub asked_rate: LocalWord,
    /// The rate in force, which is coarser while too many samples are live.
    pub rate: LocalWord,
    pub sample_at: LocalWord,
    /// The length and the end of the stretch that the next sample stands for.
    pub stretch: LocalWord,
    pub stretch_end: LocalWord,
}

impl Counters {
    pub const fn new() -> Self {
        Self {
            allocs: LocalWord::new(0),
            bytes: LocalWord::new(0),
            allocs_before_own: LocalWord::new(0),
            bytes_before_own: LocalWord::new(0),
            frees: LocalWord::new(0),
            look_at: LocalWord::new(0),
            epoch: LocalWord::new(0),
            sampling: Sampling {
                asked_rate: LocalWord::new(0),
                rate: LocalWord::new(0),
                sample_at: LocalWord::new(0),
                stretch: LocalWord::new(0),
                stretch_end: LocalWord::new(0),
            },
            published: [const { LocalWord::new(0) }; 3],
            audited: LocalWord::new(0),
            in_live_set: LocalWord::new(0),
        }
    }

    /// Allocations, their bytes, and frees.
    #[inline]
    pub fn counts(&self) -> [u64; 3] {
        [self.allocs.get(), self.bytes.get(), self.frees.get()]
    }

    #[inline]
    pub(super) fn rewind(&self, [allocs, bytes, frees]: [u64; 3]) {
        self.allocs.set(allocs);
        self.bytes.set(bytes);
        self.frees.set(frees);
    }

    /// Turns on or off the showing of each allocation to the thread's budgets.
    pub fn audit(&self, on: bool) {
        self.audited.set(on.into());
        self.look_at.set(0);
    }
}

/// The sampling handler's notes on its thread.
pub struct Progress {
    /// The thread's time in user mode at the last tick.
    pub user_ns: LocalWord,
    /// Nonzero from the thread's start to its first tick.
    pub newborn: LocalWord,
    /// The thread's CPU clock at the last sample, and how often the timers had been set by then.
    pub cpu_ns: LocalWord,
    pub starts: LocalWord,
    pub samples: LocalWord,
}

impl Progress {
    pub const fn new() -> Self {
        Self {
            user_ns: LocalWord::new(0),
            newborn: LocalWord::new(0),
            cpu_ns: LocalWord::new(0),
            starts: LocalWord::new(0),
            samples: LocalWord::new(0),
        }
    }
}
