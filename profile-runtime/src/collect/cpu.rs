//! Weighs CPU samples by their threads' own clocks, so that totals are right at any rate.
//!
//! A thread's first and last stretches lie between no two samples, and a short life may hold no
//! sample at all. Those *loose ends* are pooled by where the thread was spawned, and shared among
//! the first samples of such threads, each of which fell at a random point of a life.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::rows::{Detail, Rows, Table};
use super::stack::{PROFILER, Stack, UNSAMPLED};
use crate::capture::event::{Context, Engine};
use crate::sys::clock;
use crate::thread_state::own_threads_cpu_ns;

/// How much CPU time an event accounts for.
#[derive(Clone, Copy)]
pub struct Weight {
    pub ns: u64,
    /// Nonzero if this is a loose end of a thread with that spawn_site.
    pub spawn_site: u64,
}

/// What an exited thread's samples left unexplained. It is negative where a perf sample, which
/// weighs a whole period, followed closely on a tick.
#[derive(Clone, Copy)]
pub struct Balance {
    ns: i64,
    spawn_site: u64,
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
pub struct Clocks(FxHashMap<u32, Thread>);

impl Clocks {
    pub fn arm(&mut self, tid: u32, cpu_ns: u64, spawn_site: u64) {
        self.0.insert(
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
        if !self.0.contains_key(&tid) {
            self.arm(tid, cpu_ns.saturating_sub(period_ns), 0);
        }
        let thread = self.0.get_mut(&tid).expect("it was just armed");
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
        weight
    }

    pub fn exit(&mut self, tid: u32, cpu_ns: u64) -> Option<Balance> {
        let thread = self.0.remove(&tid).filter(|it| it.spawn_site != 0)?;
        Some(Balance {
            ns: cpu_ns as i64 - thread.accounted as i64,
            spawn_site: thread.spawn_site,
        })
    }

    /// The thread's latest stack, if it was sampled after `ticks`.
    pub fn stack_since(&self, tid: u32, ticks: u64) -> Option<Arc<Stack>> {
        self.0
            .get(&tid)?
            .latest
            .as_ref()
            .filter(|it| it.0 >= ticks)
            .map(|it| it.1.clone())
    }
}

#[derive(Default)]
struct LooseEnds {
    ns: i64,
    first_samples: FxHashMap<Arc<Stack>, u64>,
}

/// One tap's CPU profile.
#[derive(Default)]
pub struct CpuShare {
    table: Table,
    loose_ends: FxHashMap<u64, LooseEnds>,
    /// CPU time of the process, and of our threads, that this period has to explain.
    used: [i64; 2],
    /// Those two clocks when `used` was last brought up to date.
    read: [u64; 2],
}

impl CpuShare {
    /// `count` is below 1 where the collector samples faster than this tap asked.
    pub fn sample(&mut self, stack: &Arc<Stack>, weight: Weight, count: f64) {
        self.table.samples += 1;
        if weight.spawn_site == 0 {
            return self.table.add(stack, Detail::None, count, weight.ns as f64);
        }
        self.table.add(stack, Detail::None, count, 0.0);
        *self
            .add_loose_end(weight.spawn_site, weight.ns as i64)
            .first_samples
            .entry(stack.clone())
            .or_default() += 1;
    }

    pub fn exit(&mut self, balance: Balance) {
        self.add_loose_end(balance.spawn_site, balance.ns);
    }

    fn add_loose_end(&mut self, spawn_site: u64, ns: i64) -> &mut LooseEnds {
        let ends = self.loose_ends.entry(spawn_site).or_default();
        ends.ns += ns;
        ends
    }

    /// Reads the process's clocks. What they gained is this tap's to explain if `counts`.
    pub fn read_clocks(&mut self, counts: bool) {
        let now = [clock::process_cpu_ns(), own_threads_cpu_ns()];
        for ((used, read), now) in self.used.iter_mut().zip(&mut self.read).zip(now) {
            let gained = now as i64 - std::mem::replace(read, now) as i64;
            *used += if counts { gained } else { 0 };
        }
    }

    /// The profile so far, and what is left of `used`. Less than a sample's worth is not shown.
    fn settle(&self, period_ns: u64, whole_process: bool) -> (Rows, [i64; 2]) {
        let (mut table, mut orphaned) = (self.table.clone(), 0);
        for ends in self.loose_ends.values() {
            let samples: u64 = ends.first_samples.values().sum();
            orphaned += if samples == 0 { ends.ns } else { 0 };
            for (stack, &count) in &ends.first_samples {
                table.add(
                    stack,
                    Detail::None,
                    0.0,
                    ends.ns.max(0) as f64 * count as f64 / samples as f64,
                );
            }
        }
        let sampled = table.total_ns() as i64;
        let mut show = |name, ns: i64| {
            let shown = ns >= period_ns as i64;
            if shown {
                table.add(
                    &Stack::named(&Context::default(), name),
                    Detail::None,
                    0.0,
                    ns as f64,
                );
            }
            if shown { 0 } else { ns }
        };
        let [process, own] = self.used;
        let own_left = show(PROFILER, own);
        let unsampled = show(
            UNSAMPLED,
            if whole_process {
                process - own - sampled
            } else {
                orphaned
            },
        );
        (table.into_rows(), [unsampled + own_left, own_left])
    }

    /// With `cut`, the next period begins. It inherits the balance: a sample can arrive after the
    /// period whose time it stands for.
    pub fn rows(&mut self, period_ns: u64, whole_process: bool, cut: bool) -> Rows {
        let (rows, used) = self.settle(period_ns, whole_process);
        if cut {
            *self = Self {
                used,
                read: self.read,
                ..Self::default()
            };
        }
        rows
    }
}
