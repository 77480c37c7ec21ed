//! What the heap and CPU samplers count on each thread.

use crate::sys::word::Word;

/// One thread's allocations while anything watched.
pub struct Counters {
    pub allocs: Word,
    pub bytes: Word,
    /// All of them only under `count_frees`.
    pub frees: Word,
    /// The value of `bytes` at which to leave the fast path.
    pub look_at: Word,
    pub epoch: Word,
    pub sampling: Sampling,
    pub published: [Word; 3],
    /// Nonzero while a budget wants to see each allocation.
    pub audited: Word,
    /// Nonzero while the thread holds a lock of the live samples.
    pub in_live_set: Word,
}

/// Where the heap sampler stands. Positions are values of [`Counters::bytes`].
pub struct Sampling {
    pub asked_rate: Word,
    /// The rate in force, which is coarser while too many samples are live.
    pub rate: Word,
    pub sample_at: Word,
    /// The length and the end of the stretch that the next sample stands for.
    pub stretch: Word,
    pub stretch_end: Word,
}

impl Counters {
    pub const fn new() -> Self {
        Self {
            allocs: Word::new(0),
            bytes: Word::new(0),
            frees: Word::new(0),
            look_at: Word::new(0),
            epoch: Word::new(0),
            sampling: Sampling {
                asked_rate: Word::new(0),
                rate: Word::new(0),
                sample_at: Word::new(0),
                stretch: Word::new(0),
                stretch_end: Word::new(0),
            },
            published: [const { Word::new(0) }; 3],
            audited: Word::new(0),
            in_live_set: Word::new(0),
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
    pub user_ns: Word,
    /// Nonzero from the thread's birth to its first tick.
    pub newborn: Word,
    /// The thread's CPU clock at the last sample, and how often the timers had been set by then.
    pub cpu_ns: Word,
    pub starts: Word,
    pub samples: Word,
}

impl Progress {
    pub const fn new() -> Self {
        Self {
            user_ns: Word::new(0),
            newborn: Word::new(0),
            cpu_ns: Word::new(0),
            starts: Word::new(0),
            samples: Word::new(0),
        }
    }
}
