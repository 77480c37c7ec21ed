//! What marks have to do at present: the one word that an idle mark loads.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::sys::word::Wide;
use crate::thread_state::gate::{self, Gates};
use crate::thread_state::record::Record;

/// Something records, so samples carry the innermost mark.
pub const RECORDING: u32 = 1;
pub const TIME: u32 = 1 << 1;
pub const EXACT: u32 = 1 << 2;
pub const TRACE: u32 = 1 << 3;
/// `TIME` or `TRACE` is wanted while some gate is open.
pub const GATED: u32 = 1 << 4;
/// Suspended futures are listed.
pub const PENDING: u32 = 1 << 5;

/// The bits that say how a call is counted and traced.
pub(super) const OF_CALLS: u32 = TIME | EXACT | TRACE | GATED;

static MODE: AtomicU32 = AtomicU32::new(0);
static TIMED_GATES: Wide = Wide::new();
static TRACED_GATES: Wide = Wide::new();

#[inline(always)]
pub fn get() -> u32 {
    MODE.load(Relaxed)
}

pub fn set(mode: u32) {
    MODE.store(mode, Relaxed);
}

pub fn set_gates(timed: Gates, traced: Gates) {
    TIMED_GATES.set(timed);
    TRACED_GATES.set(traced);
}

#[inline(always)]
pub fn is_recording() -> bool {
    get() & RECORDING != 0
}

#[inline]
pub fn counts_calls() -> bool {
    get() & (TIME | GATED) != 0
}

/// The mode and the slot for a call of mark `id` that begins now, on the thread that has `record`.
#[inline(always)]
pub(super) fn for_call(mode: u32, record: &Record, id: u32) -> (u32, u32) {
    #[cold]
    fn through_gates(mode: u32, record: &Record, id: u32) -> (u32, u32) {
        let (timed, traced) = (TIMED_GATES.get(), TRACED_GATES.get());
        let open = gate::open_for(record, timed | traced);
        let bit = |gates, bit| if open & gates != 0 { bit } else { 0 };
        let slot = if open == 0 {
            id
        } else {
            super::slots::behind_gates(id, open)
        };
        (mode | bit(timed, TIME) | bit(traced, TRACE), slot)
    }
    if mode & GATED == 0 {
        (mode, id)
    } else {
        through_gates(mode, record, id)
    }
}
