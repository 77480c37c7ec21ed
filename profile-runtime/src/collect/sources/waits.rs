//! Waits that have ended, each with the holders of its lock, and waits that are still open.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::holders::Holders;
use crate::capture::event::{Context, Waitable};
use crate::capture::hooks;
use crate::capture::unwind::{Activity, Sleepers, Walk};
use crate::collect::rows::Detail;
use crate::collect::stack::Stack;
use crate::sys::{clock, modules};
use crate::thread_state::local::ThreadName;

/// How many of a waiter's innermost frames it takes to reach the lock's own, in a debug build.
pub const WAITER_FRAMES: usize = 9;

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

    /// Calls `charge` with each wait that ended before `ticks`, its waiter and its holders.
    pub fn settle(
        &mut self,
        ticks: u64,
        mut charge: impl FnMut(&Wait, &Detail, &[(&Arc<Stack>, u64)]),
    ) {
        self.entries.sort_by_key(|it| it.0);
        let due = self.entries.partition_point(|it| it.0 < ticks);
        for (ticks, entry) in self.entries.drain(..due) {
            match entry {
                Entry::Released { tid, on, stack } => self.holders.released(tid, on, ticks, stack),
                Entry::Waited(wait, waiter) => {
                    let Wait {
                        start,
                        end,
                        on,
                        waitable,
                        ..
                    } = wait;
                    charge(
                        &wait,
                        &waiter,
                        &self
                            .holders
                            .blame(wait.context.tid, on, waitable, start, end),
                    );
                }
            }
        }
    }
}

/// A wait that has not ended.
pub struct OpenWait {
    pub context: Context,
    pub start: u64,
    pub stack: Arc<Stack>,
}

/// Looks at each thread that is waiting now.
pub fn open() -> Vec<OpenWait> {
    let (mut sleepers, module_map) = (Sleepers::default(), modules::module_map());
    let ours = module_map.find(open as *const () as u64, u32::MAX);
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
        Some(OpenWait {
            context,
            start,
            stack,
        })
    };
    hooks::waits::in_progress().filter_map(look).collect()
}

/// Drops those that have ended since [`open`] found them.
pub fn retain_open(waits: &mut Vec<OpenWait>) {
    if !waits.is_empty() {
        let still: FxHashSet<_> = hooks::waits::in_progress().collect();
        waits.retain(|it| still.contains(&(it.context.tid, it.start)));
    }
}
