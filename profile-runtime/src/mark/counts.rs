//! Gets each thread's counts to the collector, those of threads that have exited too.

use std::sync::Mutex;

use super::mode;
use crate::capture::backpressure::DRAIN;
use crate::lock;
use crate::thread_state::record::Record;
use crate::thread_state::stats::Sums;

/// With this many waiting, the collector is woken.
const WAKE_AT: usize = 256;

/// By thread and slot. Held while any counts are taken, as a table has one taker at a time.
static OF_EXITED: Mutex<Vec<(u32, u32, Sums)>> = Mutex::new(Vec::new());

/// Empties the record of a thread that is exiting, so that the next thread can have it at once.
pub(super) fn hand_in(record: &Record) {
    if record.stats.is_unused() {
        return;
    }
    let (mut exited, tid) = (lock(&OF_EXITED), record.tid.get() as u32);
    record.stats.take(|slot, sums| {
        exited.extend(mode::counts_calls().then_some((tid, slot, sums)));
    });
    if exited.len() >= WAKE_AT {
        DRAIN.notify();
    }
}

/// Hands over, by thread and slot, the counts of exited threads, and with `all` of every thread.
pub fn collect(all: bool, take: &mut dyn FnMut(u32, u32, Sums)) {
    for record in if all {
        crate::thread_state::records()
    } else {
        Vec::new()
    } {
        let _taking = lock(&OF_EXITED);
        record
            .stats
            .take(|slot, sums| take(record.tid.get() as u32, slot, sums));
    }
    // Last, so that a thread which exits meanwhile is not missed.
    let exited = std::mem::take(&mut *lock(&OF_EXITED));
    for (tid, slot, sums) in exited {
        take(tid, slot, sums);
    }
}
