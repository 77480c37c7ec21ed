//! `mem`: what was allocated, what is live, and what was live at the peak.

mod chart;
mod level;
mod peak;

use std::sync::Arc;

use profiled_format::MemoryPoint;
use profiled_spec::Kind;

use crate::collect::aggregator::{Aggregator, Coverage, Update};
use crate::collect::quota::{self, Charge, LIVE_SAMPLE_BYTES};
use crate::collect::rows::{Detail, Row, Rows};
use crate::collect::stack::Stack;
use crate::collect::stack_map::{Key, StackMap};
use crate::collect::{config::CollectorConfig, demand::Demand, snapshot::Snapshot};
use chart::Chart;
use level::{Block, LiveBlocks};
use peak::{Estimate, Peak};

/// The heap since a subscription was opened.
#[derive(Clone, Copy, Debug, Default)]
pub struct HeapTotals {
    pub live: Estimate,
    pub peak: Estimate,
    pub total_bytes: u64,
    pub allocs: u64,
    pub frees: u64,
}

/// Bytes in the blocks that are all recorded, and in those that are scaled from samples.
#[derive(Clone, Copy, Default)]
struct Bytes {
    exact: u64,
    sampled: u64,
}

impl Bytes {
    fn of(&mut self, block: Block) -> &mut u64 {
        if block.is_exact() {
            &mut self.exact
        } else {
            &mut self.sampled
        }
    }

    fn total(self) -> u64 {
        self.exact + self.sampled
    }
}

/// The blocks of one stack whose sizes have the same power of two.
#[derive(Default)]
struct Site {
    /// The size of the first, which is the label `bytes`: a scraper needs labels that don't move.
    size: u64,
    allocated_objects: f64,
    allocated_bytes: u64,
    live_objects: f64,
    live: Bytes,
    /// What was live at top number `top`. If a later top has come, nothing has changed since.
    at_top: Bytes,
    top: u64,
}

impl Site {
    fn live_at(&self, top: u64) -> Bytes {
        if self.top == top {
            self.at_top
        } else {
            self.live
        }
    }

    fn before_change(&mut self, top: u64) {
        (self.at_top, self.top) = (self.live_at(top), top);
    }
}

#[derive(Default)]
pub struct Heap {
    sites: StackMap<Site>,
    blocks: LiveBlocks,
    /// For the most blocks that have been live at once, as their tables don't shrink.
    charge: Charge,
    samples: u64,
    /// Of this period, and of all periods.
    peak: Peak,
    overall_peak: Peak,
    /// Counts the times that the period's level has been higher than ever.
    tops: u64,
    chart: Chart,
}

impl Heap {
    /// Without `in_period` the block only counts as live. Its `site` is set here.
    fn allocated(&mut self, id: u64, stack: &Arc<Stack>, mut block: Block, in_period: bool) {
        let size = block.size.max(1);
        block.site = self.sites.row_of(stack, Detail::Size(1 << size.ilog2())) as u32;
        let site = self.sites.value_mut(block.site as usize);
        if site.size == 0 {
            site.size = size;
        }
        site.before_change(self.tops);
        site.live_objects += block.objects;
        *site.live.of(block) += block.bytes();
        if in_period {
            site.allocated_objects += block.objects;
            site.allocated_bytes += block.bytes();
            self.samples += 1;
        }
        let before = self.blocks.level;
        let reading = self.blocks.insert(id, block);
        self.tops += u64::from(self.blocks.level.bytes() > self.peak.top.bytes());
        for peak in [&mut self.peak, &mut self.overall_peak] {
            peak.allocated(block, before, self.blocks.level, reading);
        }
        // The allocator bounds the live samples. However many there are, stacks must have room.
        if self.blocks.len() * LIVE_SAMPLE_BYTES > self.charge.bytes()
            && quota::free() > quota::total() / 3
        {
            self.charge.add(LIVE_SAMPLE_BYTES);
        }
    }

    fn freed(&mut self, id: u64) {
        let Some((block, age)) = self.blocks.remove(id) else {
            return;
        };
        let site = self.sites.value_mut(block.site as usize);
        site.before_change(self.tops);
        site.live_objects -= block.objects;
        *site.live.of(block) -= block.bytes();
        for peak in [&mut self.peak, &mut self.overall_peak] {
            peak.freed(block, age);
        }
    }

    /// The live bytes and the peak. The peak is the surer estimate, so it caps the live bytes.
    pub fn live_and_peak(&self) -> (Estimate, Estimate) {
        let (level, peak) = (self.blocks.level, self.overall_peak.estimate());
        (
            Estimate::new(level.bytes().min(peak.bytes), level, 1.0),
            peak,
        )
    }

    /// Adds a point to the chart, unless the last is too recent and this one is no `must`.
    pub fn add_point(&mut self, at_ns: u64, rss_bytes: u64, must: bool) -> Option<MemoryPoint> {
        let live_bytes = self.blocks.level.bytes();
        let point = MemoryPoint {
            at_ns,
            live_bytes,
            rss_bytes,
        };
        self.chart.add(point, must).then_some(point)
    }

    /// The blocks that were live at the highest level share `peak_bytes`.
    fn rows(&self, peak_bytes: u64) -> Rows {
        let top = self.peak.top;
        let scale = (peak_bytes - top.exact) as f64 / top.sampled.max(1) as f64;
        let row = |(key, site): (&Key, &Site)| {
            let (live_bytes, at_top) = (site.live.total(), site.live_at(self.tops));
            Row {
                stack: key.stack.clone(),
                detail: Detail::Size(site.size),
                values: [
                    site.allocated_objects,
                    site.allocated_bytes as f64,
                    if live_bytes == 0 {
                        0.0
                    } else {
                        site.live_objects
                    },
                    live_bytes as f64,
                    at_top.exact as f64 + scale * at_top.sampled as f64,
                ],
            }
        };
        Rows {
            rows: self.sites.iter().map(row).collect(),
            samples: self.samples,
        }
    }

    /// Only live blocks carry over into the next period.
    fn begin_period(&mut self) {
        let mut in_use = vec![false; self.sites.iter().count()];
        self.blocks
            .sites()
            .for_each(|it| in_use[*it as usize] = true);
        let before = std::mem::take(&mut self.sites).into_pairs();
        let keep = |((key, site), in_use): ((Key, Site), bool)| {
            let kept = Site {
                allocated_objects: 0.0,
                allocated_bytes: 0,
                ..site
            };
            if in_use {
                self.sites.insert(key, kept) as u32
            } else {
                u32::MAX
            }
        };
        let numbers: Vec<_> = before.zip(in_use).map(keep).collect();
        self.blocks
            .sites()
            .for_each(|it| *it = numbers[*it as usize]);
        self.peak = Peak::starting_at(self.blocks.level);
        self.tops += 1;
        (self.samples, self.chart) = (0, self.chart.next_period());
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
                let block = Block {
                    site: 0,
                    tid: context.tid,
                    size,
                    objects,
                };
                self.allocated(id, stack, block, !coverage.paused);
            }
            Update::Freed { id } => self.freed(id),
            _ => {}
        }
    }

    fn report(&mut self, _: &Coverage, cut: bool, snapshot: &mut Snapshot) {
        let peak = self.peak.estimate();
        snapshot.memory = self.chart.points(peak.bytes);
        snapshot.few_peak_samples = peak.few_samples;
        snapshot.kinds.push((Kind::Mem, self.rows(peak.bytes)));
        if cut {
            self.begin_period();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capture::event::Context;

    fn exact(size: u64) -> Block {
        Block {
            site: 0,
            tid: 1,
            size,
            objects: 1.0,
        }
    }

    fn values(heap: &Heap, name: &str) -> [f64; 5] {
        let rows = heap.rows(heap.peak.estimate().bytes).rows;
        rows.iter()
            .find(|it| it.stack.head.root == Some(name))
            .map_or([0.0; 5], |it| it.values)
    }

    #[test]
    fn the_peak_is_one_moment_and_only_live_bytes_outlast_a_period() {
        let [a, b] = ["a", "b"].map(|name| Stack::named(&Context::default(), name));
        let mut heap = Heap::default();
        heap.allocated(0, &a, exact(100), true);
        heap.allocated(1, &a, exact(100), true);
        heap.freed(0);
        heap.allocated(2, &b, exact(300), true);
        heap.freed(2);
        heap.allocated(3, &a, exact(100), true);
        assert_eq!(values(&heap, "b"), [1.0, 300.0, 0.0, 0.0, 300.0]);
        assert_eq!(values(&heap, "a"), [3.0, 300.0, 2.0, 200.0, 100.0]);
        heap.begin_period();
        heap.freed(1);
        assert_eq!(values(&heap, "a"), [0.0, 0.0, 1.0, 100.0, 200.0]);
        assert_eq!(values(&heap, "b"), [0.0; 5]);
    }
}
