//! What capture has to do, for one kind or for all subscriptions together.

use std::time::Duration;

use crate::mark::mode;
use crate::thread_state::gate::Gates;

/// The default asks for nothing.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Demand {
    /// CPU samples a second.
    pub hz: Option<u32>,
    /// Looks at each thread a second.
    pub wall_hz: Option<u32>,
    /// Mean bytes between heap samples.
    pub rate: Option<u64>,
    pub counts_allocations: bool,
    pub counts_frees: bool,
    /// The shortest wait that is always recorded.
    pub min_wait: Option<Duration>,
    /// Whether the releases of contended locks are recorded.
    pub releases: bool,
    /// Whether the waits still in progress are looked at before a report.
    pub open_waits: bool,
    /// Whether updates go on to a stream, and so are due soon.
    pub streams: bool,
    /// Bits of [`mode`].
    pub marks: u32,
    /// The gates within which marks are timed, and traced.
    pub timed: Gates,
    pub traced: Gates,
}

impl Demand {
    /// The finer of each setting.
    pub fn merge(self, other: Self) -> Self {
        Self {
            hz: self.hz.max(other.hz),
            wall_hz: self.wall_hz.max(other.wall_hz),
            rate: self.rate.into_iter().chain(other.rate).min(),
            counts_allocations: self.counts_allocations || other.counts_allocations,
            counts_frees: self.counts_frees || other.counts_frees,
            min_wait: self.min_wait.into_iter().chain(other.min_wait).min(),
            releases: self.releases || other.releases,
            open_waits: self.open_waits || other.open_waits,
            streams: self.streams || other.streams,
            marks: self.marks | other.marks,
            timed: self.timed | other.timed,
            traced: self.traced | other.traced,
        }
    }

    /// What is left of it in a pause, through which live blocks and futures are still followed.
    pub fn while_paused(self) -> Self {
        Self {
            rate: self.rate,
            counts_frees: self.counts_frees,
            streams: self.streams,
            marks: self.marks & (mode::RECORDING | mode::PENDING),
            ..Self::default()
        }
    }

    /// The rate for the allocator, where 0 only counts.
    pub fn heap_rate(self) -> Option<u64> {
        self.rate.or(self.counts_allocations.then_some(0))
    }
}
