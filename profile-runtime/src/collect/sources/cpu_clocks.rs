//! Weighs CPU samples by their threads' own clocks, so that totals are right at any rate.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::capture::event::Engine;
use crate::collect::stack::Stack;

/// How much CPU time an event accounts for.
#[derive(Clone, Copy)]
pub struct Weight {
    pub ns: u64,
    /// Nonzero if this is a thread's first sample: it tells where the thread was spawned.
    pub spawn_site: u64,
}

/// What an exited thread's samples left unexplained. It is negative where a perf sample, which
/// weighs a whole period, followed closely on a tick.
#[derive(Clone, Copy)]
pub struct Balance {
    pub ns: i64,
    pub spawn_site: u64,
}

struct Thread {
    /// The reading of its CPU clock up to which all is accounted for.
    accounted: u64,
    spawn_site: u64,
    has_ticked: bool,
    /// Its latest sample's ticks and stack.
    latest: Option<(u64, Arc<Stack>)>,
}

/// The threads being sampled.
#[derive(Default)]
pub struct Clocks {
    threads: FxHashMap<u32, Thread>,
    /// All the CPU time that they have been found to use.
    pub accounted_ns: i64,
}

impl Clocks {
    pub fn arm(&mut self, tid: u32, cpu_ns: u64, spawn_site: u64) {
        self.threads.insert(
            tid,
            Thread {
                accounted: cpu_ns,
                spawn_site,
                has_ticked: false,
                latest: None,
            },
        );
    }

    pub fn sample(
        &mut self,
        tid: u32,
        cpu_ns: u64,
        period_ns: u64,
        engine: Engine,
        latest: (u64, Arc<Stack>),
    ) -> Weight {
        if !self.threads.contains_key(&tid) {
            self.arm(tid, cpu_ns.saturating_sub(period_ns), 0);
        }
        let thread = self.threads.get_mut(&tid).expect("it was just armed");
        thread.latest = Some(latest);
        let owed = cpu_ns as i64 - thread.accounted as i64;
        let weight = match engine {
            // Its own clock runs on while a virtual machine is held up, which the thread's doesn't.
            Engine::Perf if owed < -2 * period_ns as i64 => Weight {
                ns: 0,
                spawn_site: 0,
            },
            Engine::Perf | Engine::Counted => Weight {
                ns: period_ns,
                spawn_site: 0,
            },
            // Beside a perf event, what is owed is the time in the kernel, which that never sees.
            Engine::Timer | Engine::KernelTick => {
                let is_first = !std::mem::replace(&mut thread.has_ticked, true);
                Weight {
                    ns: owed.max(0) as u64,
                    spawn_site: if is_first { thread.spawn_site } else { 0 },
                }
            }
        };
        thread.accounted += weight.ns;
        self.accounted_ns += weight.ns as i64;
        weight
    }

    pub fn exit(&mut self, tid: u32, cpu_ns: u64) -> Option<Balance> {
        let thread = self.threads.remove(&tid).filter(|it| it.spawn_site != 0)?;
        let ns = cpu_ns as i64 - thread.accounted as i64;
        self.accounted_ns += ns;
        Some(Balance {
            ns,
            spawn_site: thread.spawn_site,
        })
    }

    /// The thread's latest stack, if it was sampled after `ticks`.
    pub fn stack_since(&self, tid: u32, ticks: u64) -> Option<Arc<Stack>> {
        self.threads
            .get(&tid)?
            .latest
            .as_ref()
            .filter(|it| it.0 >= ticks)
            .map(|it| it.1.clone())
    }
}
