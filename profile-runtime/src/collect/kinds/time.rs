//! `time`: calls, latency and allocations of each mark.

use profiled_format::MarkStats;
use rustc_hash::FxHashMap;

use crate::collect::aggregator::{Aggregator, Coverage, Update};
use crate::collect::{config::CollectorConfig, demand::Demand, snapshot::Snapshot};
use crate::mark::sums::{Durations, Sums};
use crate::mark::{self, counts, mode, slots};
use crate::sys::clock::to_ns;

/// By mark.
#[derive(Default)]
pub struct Time {
    sums: FxHashMap<u32, Sums>,
    /// The ages of the calls that were open at the last look.
    unfinished: FxHashMap<u32, Durations>,
    slots: slots::Known,
}

impl Time {
    fn look_at_unfinished(&mut self, coverage: &Coverage) {
        self.unfinished.clear();
        counts::unfinished(&mut |tid, slot, age| {
            let slot = self.slots.get(slot);
            if coverage.covers(tid, slot.gates) {
                self.unfinished.entry(slot.mark).or_default().add_call(age);
            }
        });
    }

    fn row(&self, mark: u32, sums: &Sums) -> MarkStats {
        let mut durations = self.unfinished.get(&mark).cloned().unwrap_or_default();
        let unfinished = durations.count();
        durations.add(&sums.durations);
        MarkStats {
            name: mark::name(mark).into(),
            calls: sums.calls,
            unfinished,
            total_ns: to_ns(sums.busy + sums.idle),
            busy_ns: to_ns(sums.busy),
            mean_ns: to_ns(durations.sum) / durations.count().max(1),
            p50_ns: to_ns(durations.percentile(50)),
            p95_ns: to_ns(durations.percentile(95)),
            p99_ns: to_ns(durations.percentile(99)),
            max_ns: to_ns(durations.max),
            allocs: sums.allocs,
            alloc_bytes: sums.bytes,
            estimated: sums.estimated,
        }
    }
}

impl Aggregator for Time {
    fn demand(&self, config: &CollectorConfig) -> Demand {
        let timed = config.scope.gates();
        let when = if timed == 0 { mode::TIME } else { mode::GATED };
        Demand {
            marks: when | if config.exact { mode::EXACT } else { 0 },
            timed,
            counts_allocations: true,
            ..Demand::default()
        }
    }

    fn update(&mut self, coverage: &Coverage, update: &Update<'_>) {
        match *update {
            Update::Calls { mark, sums } => self.sums.entry(mark).or_default().add(sums),
            Update::CaughtUp { .. } if !coverage.paused => self.look_at_unfinished(coverage),
            _ => {}
        }
    }

    fn report(&mut self, _: &Coverage, cut: bool, snapshot: &mut Snapshot) {
        let rows = &mut snapshot.marks;
        *rows = self
            .sums
            .iter()
            .map(|(&mark, sums)| self.row(mark, sums))
            .collect();
        rows.sort_unstable_by(|a, b| (b.total_ns, &a.name).cmp(&(a.total_ns, &b.name)));
        if cut {
            self.sums.clear();
        }
    }
}
