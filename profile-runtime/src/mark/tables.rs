//! Keeps each thread's [`Stats`], and gets them to the collector, those of exited threads too.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use parking_lot::Mutex;

use super::mode;
use super::pool::Pages;
use super::stats::{Run, Stats};
use super::sums::Sums;
use super::tally::lazily;
use super::usage::Usage;
use crate::capture::backpressure::DRAIN;
use crate::sys::{clock, in_forked_child};
use crate::thread_state::local::Local;
use crate::thread_state::record::Record;
use crate::thread_state::{allocations_of, own_work};

/// With this many sums of exited threads waiting, the collector is woken.
const WAKE_AT: usize = 256;

/// A thread's [`Stats`] by slot.
struct Table(Pages<OnceLock<Box<Stats>>>);

/// Tables are never freed: an exited thread's goes to the next thread that needs one.
struct Tables {
    /// Each live thread's record and table, by the record's address.
    live: BTreeMap<usize, (&'static Record, &'static Table)>,
    free: Vec<&'static Table>,
    /// By thread and slot.
    of_exited: Vec<(u32, u32, Sums)>,
}

/// Held while any sums are taken, as a table has one taker at a time.
static TABLES: Mutex<Tables> = Mutex::new(Tables {
    live: BTreeMap::new(),
    free: Vec::new(),
    of_exited: Vec::new(),
});

thread_local! {
    static OWN: Cell<Option<&'static Table>> = const { Cell::new(None) };
    /// A cache of the thread's table, by a slot's low bits.
    static RECENT: [Cell<Option<&'static Stats>>; 256] = const { [const { Cell::new(None) }; 256] };
}

impl Table {
    fn get(&self, slot: u32) -> &Stats {
        lazily::<Box<Stats>>(self.0.get(slot), || Box::new(Stats::new(slot)))
    }

    fn iter(&self) -> impl Iterator<Item = &Stats> {
        self.0.iter().filter_map(|it| it.get().map(Box::as_ref))
    }

    /// Hands over, by slot, what thread `tid` has used since the last time.
    fn take(&self, tid: u32, mut take: impl FnMut(u32, Sums)) {
        for stats in self.iter() {
            let sums = stats.take(|| usage_of(tid));
            if sums != Sums::default() {
                take(stats.slot, sums);
            }
        }
    }
}

impl Tables {
    fn by_thread(&self) -> impl Iterator<Item = (u32, &'static Table)> {
        self.live
            .values()
            .map(|&(record, table)| (record.tid.get() as u32, table))
    }
}

fn usage_of(tid: u32) -> Option<Usage> {
    let (ticks, (allocs, bytes)) = (clock::ticks(), allocations_of(tid)?);
    Some(Usage {
        ticks,
        allocs,
        bytes,
    })
}

/// The calling thread's stats of a slot, if it has used them lately.
#[inline(always)]
pub fn recent(slot: u32) -> Option<&'static Stats> {
    let stats = RECENT.with(|it| it[usize::from(slot as u8)].get());
    stats.filter(|it| it.slot == slot)
}

/// The calling thread's stats of a slot.
#[inline(always)]
pub fn stats(slot: u32) -> &'static Stats {
    #[cold]
    fn look_up(slot: u32) -> &'static Stats {
        let stats = OWN.get().unwrap_or_else(adopt_table).get(slot);
        RECENT.with(|it| it[usize::from(slot as u8)].set(Some(stats)));
        stats
    }
    recent(slot).unwrap_or_else(|| look_up(slot))
}

fn adopt_table() -> &'static Table {
    // A thread that has a record is told when it exits.
    let (_own, record) = (own_work(), Local::get().record());
    let mut tables = (!in_forked_child()).then(|| TABLES.lock());
    let used = tables.as_mut().and_then(|it| it.free.pop());
    let table = used.unwrap_or_else(|| Box::leak(Box::new(Table(Pages::new()))));
    if let Some(tables) = &mut tables {
        tables
            .live
            .insert(std::ptr::from_ref(record).addr(), (record, table));
    }
    OWN.set(Some(table));
    table
}

/// Empties the table of the calling thread, which is exiting, and gives it up.
pub fn hand_in() {
    let Some(table) = OWN.take() else {
        return;
    };
    RECENT.with(|it| it.iter().for_each(|stats| stats.set(None)));
    let (mut tables, local) = (TABLES.lock(), Local::get());
    table.take(local.tid(), |slot, sums| {
        let wanted = mode::counts_calls().then_some((local.tid(), slot, sums));
        tables.of_exited.extend(wanted);
    });
    table.iter().for_each(Stats::abandon_run);
    tables
        .live
        .remove(&std::ptr::from_ref(local.adopted_record()).addr());
    tables.free.push(table);
    if tables.of_exited.len() >= WAKE_AT {
        DRAIN.notify();
    }
}

/// Ends a call that a coroutine has carried from the thread where it began to the calling one.
/// Where several are open it may pick another's, which then ends this one's: the total is the same.
pub fn end_on_other_thread(slot: u32) {
    let _own = own_work();
    let Some(tables) = (!in_forked_child()).then(|| TABLES.lock()) else {
        return;
    };
    let mut all = tables
        .by_thread()
        .filter_map(|(_, table)| table.0.get(slot).get());
    if let Some(stats) = all.find(|it| it.has_open(Run::First)) {
        stats.end_from_elsewhere(clock::ticks());
    }
}

/// Hands over, by thread and slot, the sums of exited threads, and with `all` of every thread.
pub fn collect(all: bool, take: &mut dyn FnMut(u32, u32, Sums)) {
    let mut tables = TABLES.lock();
    for (tid, table) in tables.by_thread().take_while(|_| all) {
        table.take(tid, |slot, sums| take(tid, slot, sums));
    }
    for (tid, slot, sums) in std::mem::take(&mut tables.of_exited) {
        take(tid, slot, sums);
    }
}

/// Tells the thread, the slot and the age in ticks of each call that is in its first run.
pub fn first_runs(tell: &mut dyn FnMut(u32, u32, u64)) {
    for (tid, table) in TABLES.lock().by_thread() {
        for stats in table.iter().filter(|it| it.has_open(Run::First)) {
            if let Some(used) = stats.open_usage(|| usage_of(tid)) {
                tell(tid, stats.slot, used.ticks);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_slot_is_taken_once() {
        let (table, slots) = (Table(Pages::new()), [1, 31, 32, 95, 96, 70_000]);
        for slot in slots.into_iter().rev() {
            table.get(slot).add_idle(slot.into());
        }
        let mut taken = Vec::new();
        for _ in 0..2 {
            table.take(0, |slot, sums| taken.push((slot, sums.idle)));
        }
        assert_eq!(taken, slots.map(|slot| (slot, slot.into())));
    }
}
