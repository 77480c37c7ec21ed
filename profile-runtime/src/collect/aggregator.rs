//! The interface of a kind: what it asks of capture, what it is told, and what it gives.

use std::any::Any;
use std::sync::Arc;

use profiled_format::MemoryPoint;

use super::config::CollectorConfig;
use super::demand::Demand;
use super::snapshot::Snapshot;
use super::sources::cpu_clocks::{Balance, Weight};
use super::sources::waits::Wait;
use super::sources::watcher::Stretch;
use super::stack::Stack;
use crate::capture::event::Context;
use crate::mark::edges::Entries;
use crate::mark::sums::Sums;
use crate::sys::clock::Moment;
use crate::thread_state::gate::Gates;
use crate::thread_state::local::ThreadName;

/// Sums one kind for one subscription. Its methods run under the dispatcher's lock.
pub trait Aggregator: Any + Send {
    /// What capture must do for it.
    fn demand(&self, config: &CollectorConfig) -> Demand;

    /// Adds an update to its sums, or ignores it.
    fn update(&mut self, coverage: &Coverage, update: &Update<'_>);

    /// Adds the period so far to `snapshot`. With `cut`, the next period begins.
    fn report(&mut self, coverage: &Coverage, cut: bool, snapshot: &mut Snapshot);
}

/// Whose events a subscription keeps, and since when.
pub struct Coverage {
    pub config: CollectorConfig,
    pub paused: bool,
    /// The ticks at which it was opened or last resumed.
    pub active_since: u64,
    /// The same, or if later, the ticks at which its gate was last known to open.
    pub waits_since: u64,
    /// The ticks of the last [`Update::CaughtUp`], and the waits that were open then, up to then.
    pub caught_up: u64,
    pub open_waits: Vec<Wait>,
}

impl Coverage {
    /// The ticks from which a wait counts.
    pub fn start_of(&self, wait: &Wait) -> u64 {
        wait.start.max(self.waits_since).min(wait.end)
    }

    #[inline]
    pub fn covers(&self, tid: u32, gates: Gates) -> bool {
        !self.paused && self.config.scope.covers(tid, gates)
    }
}

/// What an aggregator is told. Updates marked "Always" ignore its subscription's scope and pauses.
pub enum Update<'a> {
    CpuSample {
        context: &'a Context,
        ticks: u64,
        now: Moment,
        stack: &'a Arc<Stack>,
        weight: Weight,
        /// The sampler's, which another subscription may have made shorter than this one's.
        period_ns: u64,
    },
    /// A sampled thread has exited.
    CpuBalance(Balance),
    /// A sampled allocation, which stands for `objects` like it. Always.
    Allocated {
        context: &'a Context,
        id: u64,
        stack: &'a Arc<Stack>,
        size: u64,
        objects: f64,
    },
    /// Always.
    Freed {
        id: u64,
    },
    /// The subscription's heap has a new point of memory over time.
    Memory(MemoryPoint),
    Waited(&'a Wait, Moment),
    /// Follows a wait for what may be a lock, once its holders are known.
    Contended {
        wait: &'a Wait,
        /// Each holder with its ticks, the last first.
        holders: &'a [(&'a Arc<Stack>, u64)],
    },
    /// Time between two looks at a thread.
    Elapsed(&'a Stretch),
    /// A thread that was looked at has exited. Always.
    ThreadGone {
        tid: u32,
    },
    /// One thread's calls of one mark.
    Calls {
        mark: u32,
        sums: &'a Sums,
    },
    /// The begins and ends of one thread's marks, each with gates of its own. Always.
    Edges {
        tid: u32,
        name: ThreadName,
        entries: Entries<'a>,
        now: Moment,
    },
    /// So many events found no room in the queue.
    Lost(u64),
    /// A batch of updates has ended. Always.
    Drained,
    /// All up to now has been told, but for [`Coverage::open_waits`]. Precedes a report, a pause
    /// and a resumption. Always.
    CaughtUp {
        /// The CPU time that samples have accounted for, whatever covers them.
        sampled_ns: i64,
    },
    /// The subscription is about to be paused or resumed. Always.
    SetPaused(bool),
}
