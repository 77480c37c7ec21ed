//! What a subscription asks of the collectors.

use std::time::Duration;

use profiled_spec::{Kind, Plan};

use crate::capture::can_record;
use crate::thread_state::gate::{Gate, Gates};
use crate::thread_state::local::Local;

/// The kinds to collect, and how finely.
#[derive(Clone)]
pub struct CollectorConfig {
    /// Those that no collector serves are ignored. `Trace` starts what it needs.
    pub kinds: Vec<Kind>,
    pub hz: u32,
    pub rate: u64,
    pub max_memory: u64,
    pub min_wait: Duration,
    /// Whether snapshots are subtracted from each other, so that no value may ever fall.
    pub is_scraped: bool,
    pub exact: bool,
    pub hooks: bool,
    pub scope: Scope,
}

/// Whose events are kept.
#[derive(Clone, Copy)]
pub enum Scope {
    Process,
    Thread(u32),
    /// The whole process's, while the gate is open.
    During(&'static Gate),
    /// Those of threads inside [`Gate::here`].
    Within(&'static Gate),
}

impl CollectorConfig {
    /// With the plan's options. `scope=thread` means the calling thread.
    pub fn new(plan: &Plan, kinds: impl IntoIterator<Item = Kind>) -> Self {
        Self {
            kinds: kinds.into_iter().filter(|&it| can_record(it)).collect(),
            hz: plan.hz,
            rate: plan.rate,
            max_memory: plan.max_memory,
            is_scraped: false,
            min_wait: plan.min_wait,
            exact: plan.exact,
            hooks: plan.hooks,
            scope: match plan.scope {
                profiled_spec::Scope::Process => Scope::Process,
                profiled_spec::Scope::Thread => Scope::Thread(Local::get().tid()),
            },
        }
    }

    pub(super) fn has(&self, kind: Kind) -> bool {
        self.kinds.contains(&kind)
    }

    pub(super) fn period_ns(&self) -> u64 {
        1_000_000_000 / u64::from(self.hz.max(1))
    }
}

impl Scope {
    /// Whether it holds an event of this thread that carries these gates.
    #[inline]
    pub(super) fn covers(self, tid: u32, gates: Gates) -> bool {
        match self {
            Self::Process => true,
            Self::Thread(own) => own == tid,
            Self::During(gate) | Self::Within(gate) => gates & gate.bit() != 0,
        }
    }

    /// The ticks at which it last began to cover the whole process; 0 if it has no such gate.
    pub(super) fn opened(self) -> u64 {
        match self {
            Self::During(gate) => gate.opened(),
            _ => 0,
        }
    }

    /// Its gate, or the empty set.
    pub(super) fn gates(self) -> Gates {
        match self {
            Self::Process | Self::Thread(_) => 0,
            Self::During(gate) | Self::Within(gate) => gate.bit(),
        }
    }
}
