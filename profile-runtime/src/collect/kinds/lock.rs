//! `lock`: the time that waiters lost, by the stack that released the lock.

use profiled_spec::Kind;

use crate::capture::event::{Context, Waitable};
use crate::collect::aggregator::{Aggregator, Coverage, Update};
use crate::collect::rows::{Detail, Row, Table};
use crate::collect::stack::Stack;
use crate::collect::symbols::Names;
use crate::collect::{config::CollectorConfig, demand::Demand, snapshot::Snapshot};
use crate::sys::clock;

#[derive(Default)]
pub struct Lock(Table);

impl Aggregator for Lock {
    fn demand(&self, config: &CollectorConfig) -> Demand {
        Demand {
            min_wait: Some(config.min_wait),
            releases: true,
            ..Demand::default()
        }
    }

    fn update(&mut self, coverage: &Coverage, update: &Update<'_>) {
        let Update::Contended {
            wait,
            waiter,
            holders,
        } = *update
        else {
            return;
        };
        let holders = match holders {
            [] if wait.waitable == Waitable::Parked => return,
            [] => &[(
                &Stack::named(&Context::default(), "[no release seen]"),
                wait.end - wait.start,
            )],
            holders => holders,
        };
        let longest = (0..holders.len()).max_by_key(|&at| holders[at].1);
        self.0.samples += 1;
        // The holders run backwards in time, and only what lies within the recording counts.
        let mut left = wait
            .end
            .saturating_sub(wait.start.max(coverage.waits_since));
        for (at, &(stack, ticks)) in holders.iter().enumerate() {
            let ticks = ticks.min(left);
            left -= ticks;
            let count = if Some(at) == longest { wait.scale } else { 0.0 };
            self.0.add(
                stack,
                waiter.clone(),
                count,
                clock::to_ns(ticks) as f64 * wait.scale,
            );
        }
    }

    fn report(&mut self, _: &Coverage, cut: bool, snapshot: &mut Snapshot) {
        snapshot.kinds.push((Kind::Lock, self.0.rows(cut)));
        snapshot.filters.push((Kind::Lock, of_locks));
    }
}

/// Whether a function of this name waits for a lock, and not for a condvar, channel or `park`.
fn is_lock_function(name: &str) -> bool {
    const STD: [&str; 3] = ["lock_contended", "read_contended", "write_contended"];
    const PARKING_LOT: [&str; 4] = ["RawMutex", "RawRwLock", "WordLock", "RawFairMutex"];
    STD.iter().any(|it| name.contains(it))
        || name.contains("parking_lot") && PARKING_LOT.iter().any(|it| name.contains(it))
}

/// The rows that were waits for a lock. A condvar's futex calls are the same, so only the names of
/// the waiter's functions tell.
fn of_locks<'a>(rows: &'a [Row], comments: &mut Vec<String>) -> Vec<&'a Row> {
    const NAMELESS: &str = "lock leaves out waits in code without symbols, where a lock can't be \
        told from a condvar or a channel; block has them all. Build with `strip = false` to see them";
    let waiter = |row: &'a Row| match &row.detail {
        Detail::Waiter(stack) => Some(&**stack),
        _ => None,
    };
    let (names, mut nameless) = (Names::of(rows.iter().filter_map(waiter)), false);
    let is_lock = |row: &&'a Row| {
        let Some(waiter) = waiter(row) else {
            return true;
        };
        let mut frames = waiter
            .frames
            .iter()
            .map(|&it| names.at(it, waiter.head.generation))
            .peekable();
        nameless |= frames.peek().is_some_and(|it| it.is_empty());
        frames.flatten().any(|it| is_lock_function(&it.name))
    };
    let rows = rows.iter().filter(is_lock).collect();
    comments.push("each wait is charged to the lock's holder".into());
    if nameless {
        static SAID: std::sync::Once = std::sync::Once::new();
        SAID.call_once(|| crate::say::warn(format_args!("{NAMELESS}")));
        comments.push(NAMELESS.into());
    }
    rows
}
