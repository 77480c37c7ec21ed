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
    /// What this period has to explain.
    used: Times,
    /// The clocks when `used` was last brought up to date.
    read: Times,
}

/// CPU times, in nanoseconds.
#[derive(Clone, Copy, Default)]
struct Times {
    /// Of what the scope covers, our threads left out if that is the process.
    scope: i64,
    /// Of our threads.
    own: i64,
    /// Of the process, less ours and all that samples account for.
    unexplained: i64,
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

    fn read_clocks(&mut self, coverage: &Coverage, sampled_ns: i64) {
        let own = own_threads_cpu_ns() as i64;
        let program = clock::process_cpu_ns() as i64 - own;
        let scope = match coverage.config.scope {
            Scope::Process => program,
            Scope::Thread(tid) => clock::thread_cpu_ns(tid).map_or(self.read.scope, |it| it as i64),
            Scope::During(gate) => gate.cpu_ns() as i64,
            Scope::Within(_) => 0,
        };
        let unexplained = program - sampled_ns;
        let before = std::mem::replace(
            &mut self.read,
            Times {
                scope,
                own,
                unexplained,
            },
        );
        if !coverage.paused {
            self.used.scope += scope - before.scope;
            self.used.own += own - before.own;
            self.used.unexplained += unexplained - before.unexplained;
        }
    }

    /// The profile so far, and what is left of `used`. Less than a sample's worth is not shown.
    fn settle(&self, period_ns: u64, whole_process: bool) -> (Table, Times) {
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
        let mut left = Times::default();
        if whole_process {
            left.own = show(PROFILER, self.used.own);
            left.scope = show(UNSAMPLED, self.used.scope - sampled);
        } else {
            // Chance puts samples in or out of a scope, so cap its shortfall at the process's.
            let missing = (self.used.scope - sampled - orphaned).min(self.used.unexplained);
            show(UNSAMPLED, orphaned + missing.max(0));
        }
        (table, left)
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
            Update::CaughtUp { sampled_ns } => self.read_clocks(coverage, sampled_ns),
            _ => {}
        }
    }

    fn report(&mut self, coverage: &Coverage, cut: bool, snapshot: &mut Snapshot) {
        let whole_process = matches!(coverage.config.scope, Scope::Process);
        let (table, used) = self.settle(coverage.config.period_ns(), whole_process);
        let rows = table.into_rows();
        if rows.rows.is_empty() && !matches!(coverage.config.scope, Scope::Within(_)) {
            let time = profiled_format::units::duration(self.used.scope.max(0) as u64);
            snapshot
                .notes
                .push((Kind::Cpu, format!("it used only {time} of CPU time")));
        }
        snapshot.kinds.push((Kind::Cpu, rows));
        if cut {
            // The next period inherits the balance: a sample can arrive after the period whose
            // time it stands for.
            *self = Self {
                used,
                read: self.read,
                ..Self::default()
            };
        }
    }
}

/// Why time is unsampled, if some is and the sampler leaves out threads.
pub fn skipped_threads_note(rows: &Rows) -> Option<(Kind, String)> {
    rows.rows
        .iter()
        .rfind(|it| it.stack.head.root == Some(UNSAMPLED))?;
    let threads = Some(crate::capture::cpu::skipped_threads()).filter(|&it| it != 0)?;
    let note = format!(
        "in a loaded library, a thread that is older than the recording is sampled once it has run \
         a marked function; {threads} had not"
    );
    Some((Kind::Cpu, note))
}
