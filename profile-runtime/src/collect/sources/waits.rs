//! Waits that have ended, each with the holders of its lock, and waits that are still open.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::holders::Holders;
use crate::capture::event::{Context, Waitable};
use crate::capture::hooks;
use crate::capture::unwind::{Activity, Sleepers, Walk};
use crate::collect::stack::Stack;
use crate::sys::{clock, modules};
use crate::thread_state::local::ThreadName;

/// Times are in ticks.
pub struct Wait {
    pub context: Context,
    pub start: u64,
    pub end: u64,
    pub on: u64,
    pub waitable: Waitable,
    /// How many like it it stands for.
    pub scale: f64,
    /// The waiter's.
    pub stack: Arc<Stack>,
}

enum Entry {
    Released {
        tid: u32,
        on: u64,
        stack: Arc<Stack>,
    },
    Waited(Wait),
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

    pub fn waited(&mut self, wait: Wait) {
        self.entries.push((wait.end, Entry::Waited(wait)));
    }

    /// Calls `charge` with each wait that ended before `ticks`, and its holders.
    pub fn settle(&mut self, ticks: u64, mut charge: impl FnMut(&Wait, &[(&Arc<Stack>, u64)])) {
        self.entries.sort_by_key(|it| it.0);
        let due = self.entries.partition_point(|it| it.0 < ticks);
        for (ticks, entry) in self.entries.drain(..due) {
            match entry {
                Entry::Released { tid, on, stack } => self.holders.released(tid, on, ticks, stack),
                Entry::Waited(wait) => {
                    let Wait {
                        context,
                        start,
                        end,
                        on,
                        waitable,
                        ..
                    } = wait;
                    charge(
                        &wait,
                        &self.holders.blame(context.tid, on, waitable, start, end),
                    );
                }
            }
        }
    }
}

/// Looks at each thread that is waiting now. The waits have no end or address.
pub fn open() -> Vec<Wait> {
    let (mut sleepers, module_map) = (Sleepers::default(), modules::module_map());
    let ours = module_map.find(open as *const () as u64, u32::MAX);
    let look = |(tid, start, waitable)| {
        let (context, mut stack) = (Context::of(tid, ThreadName::of(tid)), None);
        let activity = sleepers.look(tid, &mut |walk| {
            // As for a wait that has ended, the leaf is the caller of our hook.
            let is_ours = |it| ours.is_some_and(|ours| ours.range.contains(it));
            let hook = walk.frames.iter().position(is_ours);
            let frames = &walk.frames[hook.map_or(0, |at| at + 1)..];
            stack = Some(Stack::new(&context, Walk { frames, ..walk }));
        });
        let stack = match activity {
            Ok(Activity::Waiting) => stack?,
            // It has been woken, or may not be looked at.
            _ => clock::thread_cpu_ns(tid).map(|_| Stack::new(&context, Walk::NONE))?,
        };
        let (end, on, scale) = (start, 0, 1.0);
        Some(Wait {
            context,
            start,
            end,
            on,
            waitable,
            scale,
            stack,
        })
    };
    hooks::waits::in_progress().filter_map(look).collect()
}

/// Drops those that have ended since [`open`] found them.
pub fn retain_open(waits: &mut Vec<Wait>) {
    if !waits.is_empty() {
        let still: FxHashSet<_> = hooks::waits::in_progress().map(|it| (it.0, it.1)).collect();
        waits.retain(|it| still.contains(&(it.context.tid, it.start)));
    }
}
