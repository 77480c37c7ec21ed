//! Keeps each thread's [`Stats`], and gets them to the collector, those of exited threads too.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use parking_lot::Mutex;

use super::stats::{Stats, Sums};
use super::tally::lazily;
use super::{mode, slots};
use crate::capture::backpressure::DRAIN;
use crate::sys::in_forked_child;
use crate::thread_state::local::Local;
use crate::thread_state::own_work;

const FIRST_PAGE: usize = 32;
const PAGES: usize = (slots::BITS + 1 - FIRST_PAGE.ilog2()) as usize;
/// With this many sums of exited threads waiting, the collector is woken.
const WAKE_AT: usize = 256;

type Page = Box<[OnceLock<Box<Stats>>]>;

/// A thread's [`Stats`] by slot, in pages that double in size and never move.
#[derive(Default)]
struct Table([OnceLock<Page>; PAGES]);

/// Tables are never freed: an exited thread's goes to the next thread that needs one.
struct Tables {
    by_thread: BTreeMap<u32, &'static Table>,
    free: Vec<&'static Table>,
    /// By thread and slot.
    of_exited: Vec<(u32, u32, Sums)>,
}

/// Held while any sums are taken, as a table has one taker at a time.
static TABLES: Mutex<Tables> = Mutex::new(Tables {
    by_thread: BTreeMap::new(),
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
        let place = slot as usize + FIRST_PAGE;
        let size = 1 << place.ilog2();
        let page = &self.0[(place.ilog2() - FIRST_PAGE.ilog2()) as usize];
        let page = lazily(page, move || (0..size).map(|_| OnceLock::new()).collect());
        lazily::<Box<Stats>>(&page[place - size], || Box::new(Stats::new(slot)))
    }

    /// Hands over, by slot, what was added since the last time.
    fn take(&self, mut take: impl FnMut(u32, Sums)) {
        let pages = self.0.iter().filter_map(OnceLock::get);
        for stats in pages.flatten().filter_map(OnceLock::get) {
            let sums = stats.take();
            if sums.calls != 0 || !sums.durations.is_empty() {
                take(stats.slot, sums);
            }
        }
    }
}

/// The calling thread's stats of a slot. The thread has a record, so its exit is seen.
#[inline(always)]
pub(super) fn stats(slot: u32) -> &'static Stats {
    #[cold]
    fn look_up(slot: u32) -> &'static Stats {
        let stats = OWN.get().unwrap_or_else(adopt_table).get(slot);
        RECENT.with(|it| it[usize::from(slot as u8)].set(Some(stats)));
        stats
    }
    match RECENT.with(|it| it[usize::from(slot as u8)].get()) {
        Some(stats) if stats.slot == slot => stats,
        _ => look_up(slot),
    }
}

fn adopt_table() -> &'static Table {
    let _own = own_work();
    let mut tables = (!in_forked_child()).then(|| TABLES.lock());
    let used = tables.as_mut().and_then(|it| it.free.pop());
    let table = used.unwrap_or_else(|| Box::leak(Box::default()));
    if let Some(tables) = &mut tables {
        tables.by_thread.insert(Local::get().tid(), table);
    }
    OWN.set(Some(table));
    table
}

/// Empties the table of the calling thread, which is exiting, and gives it up.
pub(super) fn hand_in() {
    let Some(table) = OWN.take() else {
        return;
    };
    RECENT.with(|it| it.iter().for_each(|stats| stats.set(None)));
    let (mut tables, tid) = (TABLES.lock(), Local::get().tid());
    table.take(|slot, sums| {
        let wanted = mode::counts_calls().then_some((tid, slot, sums));
        tables.of_exited.extend(wanted);
    });
    tables.by_thread.remove(&tid);
    tables.free.push(table);
    if tables.of_exited.len() >= WAKE_AT {
        DRAIN.notify();
    }
}

/// Hands over, by thread and slot, the sums of exited threads, and with `all` of every thread.
pub fn collect(all: bool, take: &mut dyn FnMut(u32, u32, Sums)) {
    let mut tables = TABLES.lock();
    for (&tid, table) in tables.by_thread.iter().filter(|_| all) {
        table.take(|slot, sums| take(tid, slot, sums));
    }
    for (tid, slot, sums) in std::mem::take(&mut tables.of_exited) {
        take(tid, slot, sums);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_slot_is_taken_once() {
        let (table, slots) = (
            Table::default(),
            [1, 31, 32, 95, 96, (1 << slots::BITS) - 1],
        );
        for slot in slots.into_iter().rev() {
            table.get(slot).calls.add(slot.into());
        }
        let mut taken = Vec::new();
        for _ in 0..2 {
            table.take(|slot, sums| taken.push((slot, sums.calls)));
        }
        assert_eq!(taken, slots.map(|slot| (slot, slot.into())));
    }
}
