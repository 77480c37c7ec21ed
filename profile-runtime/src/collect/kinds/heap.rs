//! `mem`: what was allocated, what is live, and what was live at the peak.

use std::sync::Arc;

use profiled_format::MemoryPoint;
use profiled_spec::Kind;
use rustc_hash::FxHashMap;

use crate::collect::aggregator::{Aggregator, Coverage, Update};
use crate::collect::rows::{Detail, Row, Rows};
use crate::collect::stack::Stack;
use crate::collect::stack_map::{Key, StackMap};
use crate::collect::{config::CollectorConfig, demand::Demand, snapshot::Snapshot};

/// Points of memory over time that are kept; a longer run keeps them further apart.
const MAX_POINTS: usize = 2000;
const CLOSEST_POINTS_NS: u64 = 2_000_000;

/// The heap since a subscription was opened. `live_bytes` and `peak_bytes` are estimates from the samples.
#[derive(Clone, Copy, Debug, Default)]
pub struct HeapTotals {
    pub live_bytes: u64,
    pub peak_bytes: u64,
    pub total_bytes: u64,
    pub allocs: u64,
    pub frees: u64,
}

/// Objects are scaled, and so fractional. Bytes are rounded for each block, so that frees cancel.
#[derive(Default)]
struct Site {
    /// The size of the first block, which is the label `bytes`. A scraper needs labels that stay.
    size: u64,
    allocated: (f64, u64),
    live: (f64, u64),
    /// Its live bytes at peak number `peak`. If a later peak has come, nothing has changed since.
    at_peak: u64,
    peak: u64,
}

struct Block {
    site: u32,
    objects: f64,
    bytes: u64,
}

#[derive(Default)]
pub struct Heap {
    sites: StackMap<Site>,
    blocks: FxHashMap<u64, Block>,
    samples: u64,
    pub live_bytes: u64,
    /// The most that was ever live, and the most in this period.
    pub highest: u64,
    period_highest: u64,
    /// Counts the times that `period_highest` was set.
    peaks: u64,
    pub points: Vec<MemoryPoint>,
    point_spacing_ns: u64,
}

impl Site {
    fn bytes_at(&self, peak: u64) -> u64 {
        if self.peak == peak {
            self.at_peak
        } else {
            self.live.1
        }
    }

    fn before_change(&mut self, peak: u64) {
        (self.at_peak, self.peak) = (self.bytes_at(peak), peak);
    }
}

impl Heap {
    /// Without `in_period` the block only counts as live.
    pub fn allocated(
        &mut self,
        id: u64,
        stack: &Arc<Stack>,
        size: u64,
        objects: f64,
        in_period: bool,
    ) {
        let bytes = (objects * size as f64 + 0.5) as u64;
        let number = self
            .sites
            .row_of(stack, Detail::Size(1 << size.max(1).ilog2()));
        let site = self.sites.value_mut(number);
        if site.size == 0 {
            site.size = size.max(1);
        }
        site.before_change(self.peaks);
        site.live = (site.live.0 + objects, site.live.1 + bytes);
        if in_period {
            site.allocated = (site.allocated.0 + objects, site.allocated.1 + bytes);
            self.samples += 1;
        }
        self.blocks.insert(
            id,
            Block {
                site: number as u32,
                objects,
                bytes,
            },
        );
        self.live_bytes += bytes;
        self.highest = self.highest.max(self.live_bytes);
        if self.live_bytes > self.period_highest {
            (self.period_highest, self.peaks) = (self.live_bytes, self.peaks + 1);
        }
    }

    pub fn freed(&mut self, id: u64) {
        let Some(block) = self.blocks.remove(&id) else {
            return;
        };
        let site = self.sites.value_mut(block.site as usize);
        site.before_change(self.peaks);
        site.live = (site.live.0 - block.objects, site.live.1 - block.bytes);
        self.live_bytes -= block.bytes;
    }

    /// Adds a point, unless the last is too recent and this one is no `must`.
    pub fn add_point(&mut self, at_ns: u64, rss_bytes: u64, must: bool) -> Option<MemoryPoint> {
        let last = self.points.last().map_or(0, |it| it.at_ns);
        if at_ns <= last || !must && at_ns - last < self.point_spacing_ns.max(CLOSEST_POINTS_NS) {
            return None;
        }
        if self.points.len() >= MAX_POINTS {
            let higher = |pair: &[MemoryPoint]| pair.iter().copied().max_by_key(|it| it.live_bytes);
            self.points = self.points.chunks(2).filter_map(higher).collect();
            self.point_spacing_ns = (at_ns - self.points[0].at_ns) / self.points.len() as u64;
        }
        self.points.push(MemoryPoint {
            at_ns,
            live_bytes: self.live_bytes,
            rss_bytes,
        });
        self.points.last().copied()
    }

    /// With `cut`, the next period begins, with only what is live.
    pub fn rows(&mut self, cut: bool) -> Rows {
        let row = |(Key { stack, .. }, site): (&Key, &Site)| {
            let (allocated, live) = (site.allocated, site.live);
            let live_objects = if live.1 == 0 { 0.0 } else { live.0 };
            let at_peak = site.bytes_at(self.peaks) as f64;
            let values = [
                allocated.0,
                allocated.1 as f64,
                live_objects,
                live.1 as f64,
                at_peak,
            ];
            Row {
                stack: stack.clone(),
                detail: Detail::Size(site.size),
                values,
            }
        };
        let rows = Rows {
            rows: self.sites.iter().map(row).collect(),
            samples: self.samples,
        };
        if cut {
            self.keep_live_sites();
            (self.period_highest, self.peaks) = (self.live_bytes, self.peaks + 1);
            (self.samples, self.point_spacing_ns) = (0, 0);
            self.points.clear();
        }
        rows
    }

    fn keep_live_sites(&mut self) {
        let before = std::mem::take(&mut self.sites).into_pairs();
        let keep = |(key, site): (Key, Site)| {
            (site.live.1 != 0).then(|| {
                let allocated = (0.0, 0);
                self.sites.insert(key, Site { allocated, ..site }) as u32
            })
        };
        let numbers: Vec<_> = before.map(keep).collect();
        self.blocks.retain(|_, block| {
            let number = numbers[block.site as usize];
            number.inspect(|&it| block.site = it).is_some()
        });
    }
}

impl Aggregator for Heap {
    fn demand(&self, config: &CollectorConfig) -> Demand {
        Demand {
            rate: Some(config.rate.max(1)),
            counts_frees: config.has(Kind::Memstats),
            ..Demand::default()
        }
    }

    fn update(&mut self, coverage: &Coverage, update: &Update<'_>) {
        match *update {
            Update::Allocated {
                context,
                id,
                stack,
                size,
                objects,
            } if coverage.config.scope.covers(context.tid, context.gates) => {
                self.allocated(id, stack, size, objects, !coverage.paused);
            }
            Update::Freed { id } => self.freed(id),
            _ => {}
        }
    }

    fn report(&mut self, _: &Coverage, cut: bool, snapshot: &mut Snapshot) {
        snapshot.memory = self.points.clone();
        snapshot.kinds.push((Kind::Mem, self.rows(cut)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capture::event::Context;

    fn values(heap: &mut Heap, name: &str, cut: bool) -> [f64; 5] {
        let rows = heap.rows(cut).rows;
        rows.iter()
            .find(|it| it.stack.head.root == Some(name))
            .map_or([0.0; 5], |it| it.values)
    }

    #[test]
    fn the_peak_is_one_moment_and_only_live_bytes_outlast_a_period() {
        let [a, b] = ["a", "b"].map(|name| Stack::named(&Context::default(), name));
        let mut heap = Heap::default();
        heap.allocated(0, &a, 100, 1.0, true);
        heap.allocated(1, &a, 100, 1.0, true);
        heap.freed(0);
        heap.allocated(2, &b, 300, 1.0, true);
        heap.freed(2);
        heap.allocated(3, &a, 100, 1.0, true);
        assert_eq!(values(&mut heap, "b", false), [1.0, 300.0, 0.0, 0.0, 300.0]);
        assert_eq!(
            values(&mut heap, "a", true),
            [3.0, 300.0, 2.0, 200.0, 100.0]
        );
        heap.freed(1);
        assert_eq!(values(&mut heap, "a", false), [0.0, 0.0, 1.0, 100.0, 200.0]);
        assert_eq!(values(&mut heap, "b", false), [0.0; 5]);
    }
}
