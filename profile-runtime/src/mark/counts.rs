//! What the collector reads of calls: their sums, and those that are unfinished.

use rustc_hash::FxHashMap;

use super::sums::Sums;
use super::{resumable, tables};
use crate::sys::clock;

/// Hands over, by thread and slot, what is new: of exited threads, and with `all` of every thread
/// and of the calls that are open.
pub fn collect(all: bool, take: &mut dyn FnMut(u32, u32, Sums)) {
    tables::collect(all, take);
    if !all {
        return;
    }
    let (now, mut waits) = (clock::ticks(), FxHashMap::<_, Sums>::default());
    for call in resumable::unfinished(now) {
        let idle = call.waiting.map_or(0, |it| it.take_wait(now));
        if idle != 0 {
            waits.entry((call.tid, call.slot)).or_default().idle += idle;
        }
    }
    for ((tid, slot), sums) in waits {
        take(tid, slot, sums);
    }
}

/// Tells the thread, the slot and the age in ticks of each outermost call that has not ended.
pub fn unfinished(tell: &mut dyn FnMut(u32, u32, u64)) {
    // These first, so that a future which is suspended meanwhile is not told twice.
    for call in resumable::unfinished(clock::ticks()) {
        tell(call.tid, call.slot, call.age);
    }
    tables::first_runs(tell);
}
