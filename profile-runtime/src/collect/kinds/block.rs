//! `block`: the time spent waiting, by the waiter's stack.

use profiled_spec::Kind;

use crate::collect::aggregator::{Aggregator, Coverage, Update};
use crate::collect::rows::{Detail, Table};
use crate::collect::sources::waits::Wait;
use crate::collect::{config::CollectorConfig, demand::Demand, snapshot::Snapshot};
use crate::sys::clock;

#[derive(Clone, Default)]
pub struct Block {
    table: Table,
    /// The ticks up to which the waits that were then open have been added.
    settled: u64,
}

impl Block {
    fn add(&mut self, coverage: &Coverage, wait: &Wait) {
        let start = coverage.start_of(wait);
        let count = if start >= self.settled {
            wait.scale
        } else {
            0.0
        };
        let ns = clock::to_ns(wait.end.saturating_sub(start.max(self.settled)));
        self.table.samples += 1;
        self.table
            .add(&wait.stack, Detail::None, count, ns as f64 * wait.scale);
    }

    fn settle(&mut self, coverage: &Coverage) {
        coverage
            .open_waits
            .iter()
            .for_each(|it| self.add(coverage, it));
        self.settled = coverage.caught_up;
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
            Update::Waited(wait, _) => self.add(coverage, wait),
            Update::SetPaused(_) => self.settle(coverage),
            _ => {}
        }
    }

    fn report(&mut self, coverage: &Coverage, cut: bool, snapshot: &mut Snapshot) {
        // A wait's own report has a surer stack than a look from outside, so it replaces what the
        // look has added, unless that has gone to a finished period or to a scraper.
        let is_final = cut || coverage.config.is_scraped;
        let block = if is_final { self } else { &mut self.clone() };
        block.settle(coverage);
        snapshot
            .kinds
            .push((Kind::Block, block.table.rows(cut || !is_final)));
    }
}
