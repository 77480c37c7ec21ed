//! Turns waits and releases into the `block` and `lock` profiles.

use std::sync::Arc;

use super::holders::Holders;
use super::rows::{Detail, Rows, Table};
use super::share::Share;
use super::stack::Stack;
use crate::capture::event::{Context, Waitable};
use crate::capture::hooks;
use crate::capture::unwind::{Activity, Sleepers, Walk};
use crate::sys::{clock, modules};
use crate::thread_state::local::ThreadName;

/// How many of a waiter's innermost frames it takes to reach the lock's own, in a debug build.
pub const TELLING_FRAMES: usize = 9;

/// Whether a function of this name waits for a lock, and not for a condvar, channel or `park`.
pub fn is_lock_function(name: &str) -> bool {
    const STD: [&str; 3] = ["lock_contended", "read_contended", "write_contended"];
    const PARKING_LOT: [&str; 4] = ["RawMutex", "RawRwLock", "WordLock", "RawFairMutex"];
    STD.iter().any(|it| name.contains(it))
        || name.contains("parking_lot") && PARKING_LOT.iter().any(|it| name.contains(it))
}

/// A wait that has ended. Times are in ticks.
pub struct Wait {
    pub context: Context,
    pub start: u64,
    pub end: u64,
    pub on: u64,
    pub waitable: Waitable,
    /// How many like it it stands for.
    pub scale: f64,
}

enum Entry {
    Released {
        tid: u32,
        on: u64,
        stack: Arc<Stack>,
    },
    Waited(Wait, Detail),
}

/// A release is reported after the waiter may have run on, so entries wait here to be put in order.
#[derive(Default)]
pub struct Ledger {
    entries: Vec<(u64, Entry)>,
    holders: Holders,
}

impl Ledger {
    pub fn released(&mut self, tid: u32, on: u64, ticks: u64, stack: Arc<Stack>) {
        self.entries
            .push((ticks, Entry::Released { tid, on, stack }));
    }

    /// `waiter` tells later whether this was a lock; [`Detail::None`] if that is certain.
    pub fn waited(&mut self, wait: Wait, waiter: Detail) {
        self.entries.push((wait.end, Entry::Waited(wait, waiter)));
    }

    /// Charges the waits that ended before `ticks` to their holders.
    pub fn settle(&mut self, ticks: u64, shares: &mut [Share]) {
        self.entries.sort_by_key(|it| it.0);
        let due = self.entries.partition_point(|it| it.0 < ticks);
        for (ticks, entry) in self.entries.drain(..due) {
            match entry {
                Entry::Released { tid, on, stack } => self.holders.released(tid, on, ticks, stack),
                Entry::Waited(wait, waiter) => charge(&mut self.holders, &wait, &waiter, shares),
            }
        }
    }
}

fn charge(holders: &mut Holders, wait: &Wait, waiter: &Detail, shares: &mut [Share]) {
    let nobody;
    let mut parts = holders.blame(
        wait.context.tid,
        wait.on,
        wait.waitable,
        wait.start,
        wait.end,
    );
    if parts.is_empty() && wait.waitable == Waitable::Parked {
        return;
    } else if parts.is_empty() {
        nobody = Stack::named(&Context::default(), "[no release seen]");
        parts.push((&nobody, wait.end - wait.start));
    }
    let longest = (0..parts.len()).max_by_key(|&at| parts[at].1);
    for share in shares.iter_mut().filter(|it| it.takes(&wait.context)) {
        let Some(table) = &mut share.lock else {
            continue;
        };
        table.samples += 1;
        // The parts run backwards in time, and only what lies within the recording counts.
        let mut left = wait.end.saturating_sub(wait.start.max(share.waits_since));
        for (at, &(stack, ticks)) in parts.iter().enumerate() {
            let ticks = ticks.min(left);
            left -= ticks;
            let count = if Some(at) == longest { wait.scale } else { 0.0 };
            table.add(
                stack,
                waiter.clone(),
                count,
                clock::to_ns(ticks) as f64 * wait.scale,
            );
        }
    }
}

/// One tap's `block` profile.
#[derive(Clone)]
pub struct BlockShare {
    table: Table,
    /// The ticks up to which the waits then in progress have been added.
    settled: u64,
    /// The ticks of the latest look, and the stacks and starts of the waits that it found.
    seen: (u64, Vec<(Arc<Stack>, u64)>),
}

impl BlockShare {
    pub fn new() -> Self {
        Self {
            table: Table::default(),
            settled: clock::ticks(),
            seen: (0, Vec::new()),
        }
    }

    /// Only what they have lasted `since` counts.
    pub fn see(&mut self, waiting: &[&Unfinished], since: u64, ticks: u64) {
        let waits = waiting
            .iter()
            .map(|it| (it.stack.clone(), it.start.max(since)));
        self.seen = (ticks, waits.collect());
    }

    /// Adds what the waits last seen had lasted by then.
    pub fn settle(&mut self) {
        let (ticks, waits) = std::mem::take(&mut self.seen);
        for (stack, start) in waits {
            self.add(&stack, start, ticks, 1.0);
        }
        self.settled = ticks;
    }

    /// Only a `cut` settles for good: a wait's own report has a surer stack than a look from outside.
    pub fn rows(&mut self, cut: bool) -> Rows {
        let share = if cut { self } else { &mut self.clone() };
        share.settle();
        std::mem::take(&mut share.table).into_rows()
    }

    pub fn add(&mut self, stack: &Arc<Stack>, start: u64, end: u64, scale: f64) {
        let count = if start >= self.settled { scale } else { 0.0 };
        let ns = clock::to_ns(end.saturating_sub(start.max(self.settled)));
        self.table.samples += 1;
        self.table
            .add(stack, Detail::None, count, ns as f64 * scale);
    }
}

/// A wait that has not ended.
pub struct Unfinished {
    pub context: Context,
    pub start: u64,
    pub stack: Arc<Stack>,
}

/// Looks at each thread that is waiting now.
pub fn unfinished() -> Vec<Unfinished> {
    let (mut sleepers, module_map) = (Sleepers::default(), modules::module_map());
    let ours = module_map.find(unfinished as *const () as u64, u32::MAX);
    let look = |(tid, start)| {
        let (context, mut stack) = (Context::of(tid, ThreadName::of(tid)), None);
        let activity = sleepers.look(tid, &mut |walk| {
            // As for a wait that has ended, the leaf is the caller of our hook.
            let hook = walk
                .frames
                .iter()
                .position(|it| ours.is_some_and(|ours| ours.range.contains(it)));
            let frames = &walk.frames[hook.map_or(0, |at| at + 1)..];
            stack = Some(Stack::new(&context, Walk { frames, ..walk }));
        });
        let stack = match activity {
            Ok(Activity::Waiting) => stack?,
            // It has been woken, or may not be looked at.
            _ => clock::thread_cpu_ns(tid).map(|_| Stack::new(&context, Walk::NONE))?,
        };
        Some(Unfinished {
            context,
            start,
            stack,
        })
    };
    hooks::waits::in_progress().filter_map(look).collect()
}
