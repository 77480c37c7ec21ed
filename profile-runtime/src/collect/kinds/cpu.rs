//! `cpu`: CPU time by stack.
//!
//! A thread's first and last stretches lie between no two samples, and a short life may hold no
//! sample at all. Those *loose ends* are pooled by where the thread was spawned, and shared among
//! the first samples of such threads, each of which fell at a random point of a life.

use std::sync::Arc;

use profiled_spec::Kind;
use rustc_hash::FxHashMap;

use crate::capture::event::Context;
use crate::collect::aggregator::{Aggregator, Coverage, Update};
use crate::collect::rows::{Detail, Rows, Table};
use crate::collect::sources::cpu_clocks::Weight;
use crate::collect::stack::{PROFILER, Stack, UNSAMPLED};
use crate::collect::{
    config::{CollectorConfig, Scope},
    demand::Demand,
    snapshot::Snapshot,
};
use crate::sys::clock;
use crate::thread_state::own_threads_cpu_ns;

#[derive(Default)]
struct LooseEnds {
    ns: i64,
    first_samples: FxHashMap<Arc<Stack>, u64>,
}

#[derive(Default)]
pub struct Cpu {
    table: Table,
    loose_ends: FxHashMap<u64, LooseEnds>,
    /// CPU time of the process, and of our threads, that this period has to explain.
    used: [i64; 2],
    /// Those two clocks when `used` was last brought up to date.
    read: [u64; 2],
}

impl Cpu {
    /// `count` is below 1 where the collector samples faster than this subscription asked.
    fn sample(&mut self, stack: &Arc<Stack>, weight: Weight, count: f64) {
        self.table.samples += 1;
        if weight.spawn_site == 0 {
            return self.table.add(stack, Detail::None, count, weight.ns as f64);
        }
        self.table.add(stack, Detail::None, count, 0.0);
        let stack = self.table.kept(stack, Detail::None);
        *self
            .add_loose_end(weight.spawn_site, weight.ns as i64)
            .first_samples
            .entry(stack)
            .or_default() += 1;
    }

    fn add_loose_end(&mut self, spawn_site: u64, ns: i64) -> &mut LooseEnds {
        let ends = self.loose_ends.entry(spawn_site).or_default();
        ends.ns += ns;
        ends
    }

    /// Reads the process's clocks. What they gained is this subscription's to explain if `counts`.
    fn read_clocks(&mut self, counts: bool) {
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
    fn rows(&mut self, period_ns: u64, whole_process: bool, cut: bool) -> Rows {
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

impl Aggregator for Cpu {
    fn demand(&self, config: &CollectorConfig) -> Demand {
        Demand {
            hz: Some(config.hz),
            ..Demand::default()
        }
    }

    fn update(&mut self, coverage: &Coverage, update: &Update<'_>) {
        match *update {
            Update::CpuSample {
                ticks,
                stack,
                weight,
                period_ns,
                ..
            } => {
                let count = (period_ns as f64 / coverage.config.period_ns() as f64).min(1.0);
                let ns = weight
                    .ns
                    .min(clock::to_ns(ticks.saturating_sub(coverage.active_since)));
                self.sample(stack, Weight { ns, ..weight }, count);
            }
            Update::CpuBalance(balance) => _ = self.add_loose_end(balance.spawn_site, balance.ns),
            Update::CaughtUp => {
                self.read_clocks(
                    !coverage.paused && matches!(coverage.config.scope, Scope::Process),
                );
            }
            _ => {}
        }
    }

    fn report(&mut self, coverage: &Coverage, cut: bool, snapshot: &mut Snapshot) {
        let whole_process = matches!(coverage.config.scope, Scope::Process);
        let rows = self.rows(coverage.config.period_ns(), whole_process, cut);
        snapshot.kinds.push((Kind::Cpu, rows));
    }
}
