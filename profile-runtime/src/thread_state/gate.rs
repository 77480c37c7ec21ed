//! Gates tell which function-owned recordings an event belongs to.
//!
//! Collectors run all along; each event carries the set of gates that were open for it.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::*};

use super::local::Local;
use super::record::Record;
use crate::sys::clock;

/// A set of gates, one bit each.
pub type Gates = u128;

const LIMIT: usize = Gates::BITS as usize;
const LANES: usize = 8;

/// Threads count their passes in different cache lines.
#[repr(align(64))]
struct Lane(AtomicU32);

/// Open while any call of its function is active.
pub struct Gate {
    lanes: [Lane; LANES],
    /// The ticks at which it last opened; 0 while nobody wants to know.
    opened: AtomicU64,
    /// The ticks from which a pass reads the process's CPU clock; 0 while nobody wants to know.
    cpu_due: AtomicU64,
    /// That clock's last reading, and what it has gained while the gate was open.
    cpu_read: AtomicU64,
    cpu_ns: AtomicU64,
}

static GATES: [Gate; LIMIT] = [const {
    Gate {
        lanes: [const { Lane(AtomicU32::new(0)) }; LANES],
        opened: AtomicU64::new(0),
        cpu_due: AtomicU64::new(0),
        cpu_read: AtomicU64::new(0),
        cpu_ns: AtomicU64::new(0),
    }
}; LIMIT];
static TAKEN: AtomicUsize = AtomicUsize::new(0);
/// The gates that stand for the whole process while they are open.
static PROCESS_WIDE: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

/// Holds a gate open.
#[must_use]
pub struct Pass {
    gate: &'static Gate,
    lane: &'static Lane,
}

/// Holds the thread inside a gate.
#[must_use]
pub struct Here {
    record: &'static Record,
    before: Gates,
    on_its_thread: PhantomData<*const ()>,
}

impl Gate {
    /// `None` once 128 have been made.
    #[allow(clippy::new_ret_no_self)]
    pub fn new() -> Option<&'static Self> {
        GATES.get(TAKEN.fetch_add(1, Relaxed))
    }

    fn index(&self) -> usize {
        (std::ptr::from_ref(self).addr() - GATES.as_ptr().addr()) / size_of::<Self>()
    }

    pub fn bit(&self) -> Gates {
        1 << self.index()
    }

    /// From now on, every thread's events carry this gate while it is open.
    pub fn cover_process(&self) {
        PROCESS_WIDE[self.index() / 64].fetch_or(1 << (self.index() % 64), Relaxed);
    }

    /// From now on, it notes when it opens.
    pub fn keep_time(&self) {
        self.opened.store(clock::ticks(), Relaxed);
    }

    #[inline]
    pub fn opened(&self) -> u64 {
        self.opened.load(Relaxed)
    }

    /// The process's CPU time while the gate was open, since this was first called.
    ///
    /// Passes read the clock at most every 2 ms, and all that it has gained goes to the state that
    /// the gate was then in. That is exact for long calls, and unbiased for short ones.
    #[cold]
    pub fn cpu_ns(&self) -> u64 {
        let due = clock::ticks() + clock::to_ticks(std::time::Duration::from_millis(2));
        self.cpu_due.store(due, Relaxed);
        let now = clock::process_cpu_ns();
        let gained = now.saturating_sub(self.cpu_read.fetch_max(now, Relaxed));
        let gained = if self.is_open() { gained } else { 0 };
        self.cpu_ns.fetch_add(gained, Relaxed) + gained
    }

    #[inline]
    fn read_cpu_if_due(&self) {
        let due = self.cpu_due.load(Relaxed);
        if due != 0 && clock::ticks() >= due {
            self.cpu_ns();
        }
    }

    #[inline]
    pub fn pass(&'static self) -> Pass {
        self.read_cpu_if_due();
        if self.opened() != 0 && !self.is_open() {
            self.keep_time();
        }
        let lane = &self.lanes[Local::get().tid() as usize % LANES];
        lane.0.fetch_add(1, SeqCst);
        Pass { gate: self, lane }
    }

    pub fn is_open(&self) -> bool {
        self.lanes.iter().any(|lane| lane.0.load(SeqCst) != 0)
    }

    #[inline]
    pub fn here(&'static self) -> Here {
        let record = Local::get().record();
        let before = record.within.get();
        record.within.set(before | self.bit());
        Here {
            record,
            before,
            on_its_thread: PhantomData,
        }
    }
}

impl Drop for Pass {
    #[inline]
    fn drop(&mut self) {
        self.gate.read_cpu_if_due();
        self.lane.0.fetch_sub(1, SeqCst);
    }
}

impl Drop for Here {
    #[inline]
    fn drop(&mut self) {
        self.record.within.set(self.before);
    }
}

/// The gates that have been made.
pub fn all() -> &'static [Gate] {
    &GATES[..TAKEN.load(Relaxed).min(LIMIT)]
}

/// Those of `wanted` that are open for the thread that has `record`.
pub fn open_for(record: &Record, wanted: Gates) -> Gates {
    open_with(record.within.get(), wanted)
}

/// Those of `wanted` that are open for a thread inside the gates `within`.
pub fn open_with(within: Gates, wanted: Gates) -> Gates {
    let process_wide =
        crate::sys::word::join(PROCESS_WIDE[0].load(Relaxed), PROCESS_WIDE[1].load(Relaxed));
    let (mut open, mut left) = (within & wanted & !process_wide, process_wide & wanted);
    while let Some(gate) = GATES.get(left.trailing_zeros() as usize) {
        if gate.is_open() {
            open |= gate.bit();
        }
        left &= left - 1;
    }
    open
}
