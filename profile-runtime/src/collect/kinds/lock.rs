//! `lock`: the time that waiters lost, by the stack that released the lock.

use std::sync::Arc;

use profiled_spec::Kind;

use crate::capture::event::{Context, Waitable};
use crate::collect::aggregator::{Aggregator, Coverage, Update};
use crate::collect::lock_names::is_lock;
use crate::collect::rows::{Detail, Row, Table};
use crate::collect::sources::waits::Wait;
use crate::collect::stack::Stack;
use crate::collect::symbols::Names;
use crate::collect::{
    config::CollectorConfig,
    demand::Demand,
    snapshot::{NOTE, Snapshot},
};
use crate::sys::clock;

/// How many of a waiter's innermost frames it takes to reach the lock's own, in a debug build.
const WAITER_FRAMES: usize = 12;

#[derive(Default)]
pub struct Lock {
    table: Table,
    /// The ticks up to which the waits that were then open have been added.
    settled: u64,
}

impl Lock {
    /// The holders run backwards in time, each with its ticks.
    fn add(&mut self, coverage: &Coverage, wait: &Wait, holders: &[(&Arc<Stack>, u64)]) {
        let waiter = match wait.waitable {
            Waitable::NoLock => return,
            Waitable::Lock => Detail::None,
            _ => Detail::Waiter(wait.stack.innermost(WAITER_FRAMES)),
        };
        let start = coverage.start_of(wait);
        let mut left = wait.end.saturating_sub(start.max(self.settled));
        let longest = (0..holders.len()).max_by_key(|&at| holders[at].1);
        for (at, &(stack, ticks)) in holders.iter().enumerate() {
            let ticks = ticks.min(left);
            left -= ticks;
            let counts = Some(at) == longest && start >= self.settled;
            let count = if counts { wait.scale } else { 0.0 };
            self.table.add(
                stack,
                waiter.clone(),
                count,
                clock::to_ns(ticks) as f64 * wait.scale,
            );
            if Some(at) == longest {
                self.table.add_sample(stack, waiter.clone());
            }
        }
    }

    fn add_without_holder(&mut self, coverage: &Coverage, wait: &Wait, name: &'static str) {
        self.add(
            coverage,
            wait,
            &[(&Stack::named(&Context::default(), name), u64::MAX)],
        );
    }

    fn settle(&mut self, coverage: &Coverage) {
        for wait in &coverage.open_waits {
            self.add_without_holder(coverage, wait, "[not yet released]");
        }
        self.settled = coverage.caught_up;
    }
}

impl Aggregator for Lock {
    fn demand(&self, config: &CollectorConfig) -> Demand {
        Demand {
            min_wait: Some(config.min_wait),
            releases: true,
            open_waits: true,
            ..Demand::default()
        }
    }

    fn update(&mut self, coverage: &Coverage, update: &Update<'_>) {
        match *update {
            Update::Contended { wait, holders: [] } => {
                self.add_without_holder(coverage, wait, "[no release seen]")
            }
            Update::Contended { wait, holders } => self.add(coverage, wait, holders),
            Update::SetPaused(_) => self.settle(coverage),
            _ => {}
        }
    }

    fn report(&mut self, coverage: &Coverage, cut: bool, snapshot: &mut Snapshot) {
        // While the period lasts, an open wait may yet find its holder.
        if cut {
            self.settle(coverage);
        }
        snapshot.kinds.push((Kind::Lock, self.table.rows(cut)));
        snapshot.filters.push((Kind::Lock, of_locks));
    }
}

/// The rows that were waits for a lock. A condvar's futex calls are the same, so only the names of
/// the waiter's functions tell.
fn of_locks<'a>(rows: &'a [Row], comments: &mut Vec<String>) -> (Vec<&'a Row>, u64) {
    const NAMELESS: &str = "lock leaves out waits in code without symbols, where a lock can't be \
        told from a condvar or a channel; block has them all. Build with `strip = false` to see them";
    let waiter = |row: &'a Row| match &row.detail {
        Detail::Waiter(stack) => Some(&**stack),
        _ => None,
    };
    let (names, mut nameless) = (Names::of(rows.iter().filter_map(waiter)), false);
    let is_of_lock = |row: &&'a Row| {
        waiter(row).is_none_or(|waiter| {
            let frames = waiter
                .frames
                .iter()
                .map(|&it| names.at(it, waiter.head.generation));
            nameless |= frames.clone().next().is_some_and(|it| it.is_empty());
            is_lock(frames.flatten().map(|it| &*it.name))
        })
    };
    let rows: Vec<_> = rows.iter().filter(is_of_lock).collect();
    comments.push("each wait is charged to the lock's holder".into());
    if nameless {
        static SAID: std::sync::Once = std::sync::Once::new();
        SAID.call_once(|| crate::say::warn(format_args!("{NAMELESS}")));
        comments.push(format!("{NOTE}waits in code without symbols are left out"));
    }
    let samples = rows.iter().map(|it| it.values[2] as u64).sum();
    (rows, samples)
}
