//! Takes signals for the profiler, while the program sees the actions that it would have had.
//!
//! The hooks of `sigaction` and `signal` call [`swap`]. The program may call those in its own signal
//! handlers, so all here uses only atomics and system calls, and changes are made with signals blocked.

use std::ffi::c_int;
use std::sync::atomic::{
    AtomicBool, AtomicI32, AtomicU32, AtomicU64, AtomicUsize, Ordering::SeqCst,
};
use std::time::Duration;

use crate::sys::notify::wait_until;
use crate::sys::signal::{self, Action, bit, has_handler};
use crate::sys::{in_forked_child, os};

/// The signal of CPU samples. Unlike `SIGPROF` it is ignored by default, so a late one can't kill,
/// and a program's own profiler keeps its signal.
pub const SAMPLE: c_int = libc::SIGURG;

/// One of the standard signals.
struct Slot {
    /// Our handler and its flags, or 0 while we don't want the signal.
    ours: AtomicUsize,
    our_flags: AtomicI32,
    /// The program's action, while ours stands in its place.
    handler: AtomicUsize,
    flags: AtomicI32,
    mask: AtomicU64,
}

static SLOTS: [Slot; 32] = [const {
    Slot {
        ours: AtomicUsize::new(0),
        our_flags: AtomicI32::new(0),
        handler: AtomicUsize::new(0),
        flags: AtomicI32::new(0),
        mask: AtomicU64::new(0),
    }
}; 32];
/// The signals whose handlers block [`SAMPLE`] only because we added it.
static MASKED: AtomicU64 = AtomicU64::new(0);
/// The process that these describe. The child of `vfork` shares them, but has actions of its own.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// Keeps a change of ours from crossing one of the program's. The wait is bounded, as the other
/// thread may have been stopped for good.
fn alone<R>(change: impl FnOnce() -> R) -> R {
    static CHANGING: AtomicBool = AtomicBool::new(false);
    os::without_signals(|| {
        _ = in_forked_child()
            || wait_until(Duration::from_secs(1), || !CHANGING.swap(true, SeqCst));
        let result = change();
        CHANGING.store(false, SeqCst);
        result
    })
}

fn wanted(signal: c_int) -> Option<&'static Slot> {
    SLOTS
        .get(signal as usize)
        .filter(|it| it.ours.load(SeqCst) != 0)
}

pub fn is_wanted(signal: c_int) -> bool {
    wanted(signal).is_some()
}

/// Whether the kernel would call our handler.
pub fn is_ours(signal: c_int) -> bool {
    wanted(signal).is_some_and(|it| it.ours.load(SeqCst) == signal::action(signal).sa_sigaction)
}

/// The handler that the program has for a signal that is ours, if any.
pub fn programs_handler(signal: c_int) -> Option<usize> {
    Some(wanted(signal)?.handler.load(SeqCst))
        .filter(|it| ![libc::SIG_DFL, libc::SIG_IGN].contains(it))
}

/// Has `handler` called for [`SAMPLE`] always, and for any other signal while the program leaves it
/// at its default.
pub fn take(signal: c_int, handler: usize, flags: c_int) {
    let slot = &SLOTS[signal as usize];
    let is_new = alone(|| {
        OWNER.store(std::process::id(), SeqCst);
        slot.our_flags.store(flags, SeqCst);
        let is_new = slot.ours.swap(handler, SeqCst) == 0;
        take_in(signal);
        is_new
    });
    (is_new && signal == SAMPLE).then(review_all);
}

pub fn give_back(signal: c_int) {
    if is_wanted(signal) {
        alone(|| {
            let (was_ours, action) = (is_ours(signal), programs_action(signal));
            SLOTS[signal as usize].ours.store(0, SeqCst);
            was_ours.then(|| signal::set_action(signal, &action));
        });
    }
}

/// Takes in an action that was set where no hook saw it.
pub fn review(signal: c_int) {
    alone(|| take_in(signal));
}

/// As `sigaction`, for a signal that exists: `None` if it fails, or else the action until now.
pub fn swap(signal: c_int, new: Option<&Action>) -> Option<Action> {
    alone(|| {
        let before = programs_action(signal);
        new.map_or(Some(before), |new| {
            set_programs_action(signal, new).and(Some(before))
        })
    })
}

/// As [`swap`], by a function of libc's that sets the action in its own way, and says if it did.
pub fn swap_by(signal: c_int, set: impl FnOnce() -> bool) -> Option<Action> {
    alone(|| {
        let before = programs_action(signal);
        set().then(|| {
            set_programs_action(signal, &signal::action(signal));
            before
        })
    })
}

fn take_in(signal: c_int) {
    let action = programs_action(signal);
    let lacks_mask = needs_mask(&action) && MASKED.load(SeqCst) & bit(signal) == 0;
    if lacks_mask || gives_way(signal, &action).is_some() && !is_ours(signal) {
        let replaced = set_programs_action(signal, &action).unwrap_or(action);
        if replaced.sa_sigaction != action.sa_sigaction {
            // Another thread has set that one meanwhile.
            set_programs_action(signal, &replaced);
        }
    }
}

pub fn review_all() {
    alone(|| (1..SLOTS.len() as c_int).for_each(take_in));
}

fn programs_action(signal: c_int) -> Action {
    let mut action = signal::action(signal);
    if let Some(slot) = wanted(signal).filter(|it| it.ours.load(SeqCst) == action.sa_sigaction) {
        (action.sa_sigaction, action.sa_flags) =
            (slot.handler.load(SeqCst), slot.flags.load(SeqCst));
        action.sa_mask = signal::set_of(slot.mask.load(SeqCst));
    } else if MASKED.load(SeqCst) & bit(signal) != 0 {
        action.sa_mask = signal::set_of(signal::bits(&action.sa_mask) & !bit(SAMPLE));
    }
    action
}

/// Returns the action that the kernel had, if it was set.
fn set_programs_action(signal: c_int, action: &Action) -> Option<Action> {
    if OWNER.load(SeqCst) != std::process::id() && !in_forked_child() {
        return signal::set_action(signal, action);
    }
    let (mut real, mask) = (*action, signal::bits(&action.sa_mask));
    MASKED.fetch_and(!bit(signal), SeqCst);
    if let Some(slot) = gives_way(signal, action) {
        // Where no hook hid ours from it, the program may be putting ours back.
        if action.sa_sigaction != slot.ours.load(SeqCst) {
            slot.handler.store(action.sa_sigaction, SeqCst);
            slot.flags.store(action.sa_flags, SeqCst);
            slot.mask.store(mask, SeqCst);
        }
        real = signal::exclusive(slot.ours.load(SeqCst), slot.our_flags.load(SeqCst));
    } else if needs_mask(action) {
        real.sa_mask = signal::set_of(mask | bit(SAMPLE));
        MASKED.fetch_or(bit(signal), SeqCst);
    }
    signal::set_action(signal, &real)
}

fn gives_way(signal: c_int, action: &Action) -> Option<&'static Slot> {
    wanted(signal).filter(|_| signal == SAMPLE || action.sa_sigaction == libc::SIG_DFL)
}

/// Rust's alternate stack has no room for a sample on top of another handler, so the sample waits.
/// Not for a handler with `SA_NODEFER`, which may leave by a jump that keeps its mask.
fn needs_mask(action: &Action) -> bool {
    is_wanted(SAMPLE)
        && has_handler(action)
        && action.sa_flags & (libc::SA_ONSTACK | libc::SA_NODEFER) == libc::SA_ONSTACK
        && signal::bits(&action.sa_mask) & bit(SAMPLE) == 0
}
