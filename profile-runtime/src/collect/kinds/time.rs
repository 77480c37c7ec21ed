//! `time`: calls, latency and allocations of each mark.

use profiled_format::MarkStats;
use rustc_hash::FxHashMap;

use crate::collect::aggregator::{Aggregator, Coverage, Update};
use crate::collect::{config::CollectorConfig, demand::Demand, snapshot::Snapshot};
use crate::mark::stats::Sums;
use crate::mark::{self, mode};
use crate::sys::clock::to_ns;

#[derive(Default)]
pub struct Time(FxHashMap<u32, Sums>);

impl Time {
    pub fn add(&mut self, mark: u32, more: &Sums) {
        let sums = self.0.entry(mark).or_default();
        sums.calls += more.calls;
        sums.total += more.total;
        sums.idle += more.idle;
        sums.max = sums.max.max(more.max);
        sums.allocs += more.allocs;
        sums.bytes += more.bytes;
        sums.estimated |= more.estimated;
        for &(ticks, calls) in &more.durations {
            match sums.durations.binary_search_by_key(&ticks, |it| it.0) {
                Ok(at) => sums.durations[at].1 += calls,
                Err(at) => sums.durations.insert(at, (ticks, calls)),
            }
        }
    }

    /// The mark with the most time first.
    pub fn rows(&mut self, cut: bool) -> Vec<MarkStats> {
        let mut rows: Vec<_> = self
            .0
            .iter()
            .map(|(&id, sums)| row(mark::name(id), sums))
            .collect();
        rows.sort_unstable_by(|a, b| (b.total_ns, &a.name).cmp(&(a.total_ns, &b.name)));
        if cut {
            self.0.clear();
        }
        rows
    }
}

fn row(name: &str, sums: &Sums) -> MarkStats {
    let timed: u64 = sums.durations.iter().map(|it| it.1).sum();
    let percentile = |percent: u64| {
        let (rank, mut seen) = ((timed * percent).div_ceil(100), 0);
        let found = sums.durations.iter().find(|(_, calls)| {
            seen += calls;
            seen >= rank
        });
        to_ns(found.map_or(0, |it| it.0).min(sums.max))
    };
    MarkStats {
        name: name.into(),
        calls: sums.calls,
        total_ns: to_ns(sums.total),
        busy_ns: to_ns(sums.total.saturating_sub(sums.idle)),
        mean_ns: to_ns(sums.total) / timed.max(1),
        p50_ns: percentile(50),
        p95_ns: percentile(95),
        p99_ns: percentile(99),
        max_ns: to_ns(sums.max),
        allocs: sums.allocs,
        alloc_bytes: sums.bytes,
        estimated: sums.estimated,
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

    fn update(&mut self, _: &Coverage, update: &Update<'_>) {
        if let Update::Calls { mark, sums } = *update {
            self.add(mark, sums);
        }
    }

    fn report(&mut self, _: &Coverage, cut: bool, snapshot: &mut Snapshot) {
        snapshot.marks = self.rows(cut);
    }
}
