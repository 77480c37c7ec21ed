//! Numbers the marks that have run.
//!
//! Calls are kept by *slot*: a mark, and the gates that were open as the call began. A mark's own
//! id is its slot with no gates. Marks of one name are one mark.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::thread_state::gate::Gates;
use crate::thread_state::own_work;

/// Slots fit in this many bits. 0 is none.
pub const BITS: u32 = 19;

#[derive(Clone, Copy)]
pub struct Slot {
    pub mark: u32,
    pub gates: Gates,
    name: &'static str,
}

struct Slots {
    /// From slot 1.
    all: Vec<Slot>,
    by_name: FxHashMap<&'static str, u32>,
    by_gates: FxHashMap<(u32, Gates), u32>,
}

static SLOTS: Mutex<Slots> = Mutex::new(Slots {
    all: Vec::new(),
    by_name: HashMap::with_hasher(FxBuildHasher),
    by_gates: HashMap::with_hasher(FxBuildHasher),
});

static HAS_LAYER: AtomicBool = AtomicBool::new(false);

/// The program makes marks of its `tracing` spans.
#[cfg(feature = "tracing")]
pub fn note_layer() {
    HAS_LAYER.store(true, Relaxed);
}

/// What can be said of a recording that has no calls.
pub fn why_no_calls() -> &'static str {
    if !name(1).is_empty() {
        "marks ran in this process, but not in this recording"
    } else if HAS_LAYER.load(Relaxed) {
        "no marked function ran, and no span reached profiled::Layer; check its subscriber's filters"
    } else {
        "no marked function ran; mark one with #[profiled]"
    }
}

pub fn named(name: &str) -> u32 {
    let _own = own_work();
    let mut slots = SLOTS.lock();
    let mark = slots.all.len() as u32 + 1;
    let name = if mark < (1 << BITS) - 1 {
        name
    } else {
        "[other]"
    };
    if let Some(&known) = slots.by_name.get(name) {
        return known;
    }
    let name = &*name.to_owned().leak();
    slots.all.push(Slot {
        mark,
        gates: 0,
        name,
    });
    slots.by_name.insert(name, mark);
    mark
}

pub(super) fn behind_gates(mark: u32, gates: Gates) -> u32 {
    let _own = own_work();
    let Slots { all, by_gates, .. } = &mut *SLOTS.lock();
    match by_gates.get(&(mark, gates)) {
        Some(&slot) => slot,
        None if all.len() >= 1 << (BITS - 1) => mark,
        None => {
            all.push(Slot {
                gates,
                ..all[mark as usize - 1]
            });
            by_gates.insert((mark, gates), all.len() as u32);
            all.len() as u32
        }
    }
}

/// The name of a mark or slot.
pub fn name(id: u32) -> &'static str {
    let _own = own_work();
    SLOTS
        .lock()
        .all
        .get((id as usize).wrapping_sub(1))
        .map_or("", |it| it.name)
}

/// A reader's copy of the slots, which spares it the lock.
#[derive(Default)]
pub struct Known(Vec<Slot>);

impl Known {
    /// `id` is a slot that some call has used.
    #[inline]
    pub fn get(&mut self, id: u32) -> Slot {
        if id as usize > self.0.len() {
            self.0.extend(&SLOTS.lock().all[self.0.len()..]);
        }
        self.0[id as usize - 1]
    }
}
