//! `block`: the time spent waiting, by the waiter's stack.

use std::sync::Arc;

use profiled_spec::Kind;

use crate::collect::aggregator::{Aggregator, Coverage, Update};
use crate::collect::rows::{Detail, Table};
use crate::collect::stack::Stack;
use crate::collect::{config::CollectorConfig, demand::Demand, snapshot::Snapshot};
use crate::sys::clock;

#[derive(Clone, Default)]
pub struct Block {
    table: Table,
    /// The ticks up to which the waits that were then open have been added.
    settled: u64,
    /// The ticks of the latest look, and the stacks and starts of the open waits that it found.
    looked: u64,
    open: Vec<(Arc<Stack>, u64)>,
}

impl Block {
    /// Adds what the open waits had lasted at the latest look.
    fn settle(&mut self) {
        for (stack, start) in std::mem::take(&mut self.open) {
            self.add(&stack, start, self.looked, 1.0);
        }
        self.settled = self.looked;
    }

    fn add(&mut self, stack: &Arc<Stack>, start: u64, end: u64, scale: f64) {
        let count = if start >= self.settled { scale } else { 0.0 };
        let ns = clock::to_ns(end.saturating_sub(start.max(self.settled)));
        self.table.samples += 1;
        self.table
            .add(stack, Detail::None, count, ns as f64 * scale);
    }
}

impl Aggregator for Block {
    fn demand(&self, config: &CollectorConfig) -> Demand {
        Demand {
            min_wait: Some(config.min_wait),
            open_waits: true,
            ..Demand::default()
        }
    }

    fn update(&mut self, coverage: &Coverage, update: &Update<'_>) {
        match *update {
            Update::Waited { wait, stack, .. } => {
                let start = wait.start.max(coverage.waits_since).min(wait.end);
                self.add(stack, start, wait.end, wait.scale);
            }
            Update::CaughtUp { ticks, open } => {
                let since = coverage.config.scope.opened();
                self.open = open
                    .iter()
                    .map(|it| (it.stack.clone(), it.start.max(since)))
                    .collect();
                self.looked = ticks;
            }
            Update::SetPaused(_) => self.settle(),
            _ => {}
        }
    }

    fn report(&mut self, coverage: &Coverage, cut: bool, snapshot: &mut Snapshot) {
        // A wait's own report has a surer stack than a look from outside, so it replaces what the
        // look has added, unless that has gone to a finished period or to a scraper.
        let is_final = cut || coverage.config.is_scraped;
        let block = if is_final { self } else { &mut self.clone() };
        block.settle();
        snapshot
            .kinds
            .push((Kind::Block, block.table.rows(cut || !is_final)));
    }
}
