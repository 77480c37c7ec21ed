//! Finds the calling thread's stats of a mark.

use std::cell::Cell;

use crate::thread_state::record::Record;
pub use crate::thread_state::stats::Stats;

thread_local! {
    /// A way past the record's table, by a slot's low bits.
    static RECENT: [Cell<Option<&'static Stats>>; 256] = const { [const { Cell::new(None) }; 256] };
}

/// The calling thread's stats of a slot. `record` is that thread's.
#[inline(always)]
pub fn of(record: &'static Record, slot: u32) -> &'static Stats {
    #[cold]
    fn look_up(record: &'static Record, slot: u32) -> &'static Stats {
        let stats = record.stats.get(slot);
        RECENT.with(|it| it[usize::from(slot as u8)].set(Some(stats)));
        stats
    }
    match RECENT.with(|it| it[usize::from(slot as u8)].get()) {
        Some(stats) if stats.slot == slot => stats,
        _ => look_up(record, slot),
    }
}

/// The calling thread is about to give up its record.
pub fn forget_recent() {
    RECENT.with(|it| it.iter().for_each(|stats| stats.set(None)));
}
