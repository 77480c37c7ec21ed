//! The pool of contexts, of which each unwind takes one.
//!
//! [`with`] runs in signal handlers: it only uses atomics.

use std::sync::Arc;

use super::code::Code;
use super::unwinder::Unwinder;
use crate::capture::backpressure::DRAIN;
use crate::lock;
use crate::sys::spare_stack::SpareStack;
use crate::sys::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use crate::sys::sync::{Mutex, OnceLock, UnsafeCell, array, const_init};

const MAX_SLOTS: usize = if cfg!(all(test, loom)) { 3 } else { 512 };

/// All that one unwind needs.
struct UnwindContext {
    stack: SpareStack,
    unwinder: Unwinder,
}

/// A context that the calling thread has taken.
pub struct Taken<'a> {
    pub stack: &'a SpareStack,
    pub unwinder: &'a mut Unwinder,
}

struct Slot {
    taken: AtomicBool,
    context: UnsafeCell<UnwindContext>,
}

// SAFETY: `context` is only touched by the thread that set `taken`.
unsafe impl Sync for Slot {}

const_init! {
    static SLOTS: [OnceLock<Box<Slot>>; MAX_SLOTS] = array![OnceLock::new(); MAX_SLOTS];
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    /// An unwind has found every context taken, so the drain thread is to add some.
    static SHORT: AtomicBool = AtomicBool::new(false);
    /// Held while contexts are added or updated.
    static CODE: Mutex<Option<Arc<Code>>> = Mutex::new(None);
}

fn slots() -> impl Iterator<Item = &'static Slot> {
    SLOTS.iter().map_while(|it| it.get().map(|slot| &**slot))
}

impl Slot {
    fn try_take(&self) -> bool {
        !self.taken.load(Relaxed)
            && self
                .taken
                .compare_exchange(false, true, Acquire, Relaxed)
                .is_ok()
    }
}

/// Runs `work` with a free context, all on its spare stack, for a signal handler. Signals must be
/// blocked, and `work` must not panic.
pub fn with<R>(mut work: impl FnMut(&mut Taken<'_>) -> R) -> Option<R> {
    let mut result = None;
    with_any(&mut |context| {
        let stack = context.stack;
        stack.run_with_signals_blocked(&mut || result = Some(work(context)));
    });
    result
}

/// Runs `work` with a context, giving preempted holders some chances to finish. Only steps that are
/// not yet known take the spare stack.
pub fn with_retries<R>(mut work: impl FnMut(&mut Taken<'_>) -> R) -> Option<R> {
    let mut result = None;
    for _ in 0..200 {
        with_any(&mut |context| result = Some(work(context)));
        if result.is_some() {
            break;
        }
        DRAIN.notify();
        std::thread::yield_now();
    }
    result
}

fn with_any(work: &mut dyn FnMut(&mut Taken<'_>)) {
    // Each processor starts at a context of its own, which is then in its cache.
    // SAFETY: `sched_getcpu` only reads.
    let first = unsafe { libc::sched_getcpu() } as usize % SLOTS.len();
    let own = SLOTS[first].get().map(|slot| &**slot);
    let Some(slot) = own.into_iter().chain(slots()).find(|it| it.try_take()) else {
        return SHORT.store(true, Relaxed);
    };
    // SAFETY: this thread has taken the slot, so the context is its alone.
    let UnwindContext { stack, unwinder } = unsafe { &mut *slot.context.get() };
    work(&mut Taken { stack, unwinder });
    slot.taken.store(false, Release);
}

/// Has every later unwind use `code`.
pub fn publish(code: Code) {
    let mut current = lock(&CODE);
    if current.as_ref().is_some_and(|it| it.edition > code.edition) {
        return;
    }
    let code = current.insert(Arc::new(code));
    for slot in slots() {
        if crate::sys::notify::wait_until(std::time::Duration::from_secs(1), || slot.try_take()) {
            // SAFETY: this thread has taken the slot.
            unsafe { (*slot.context.get()).unwinder.set_code(code.clone()) };
            slot.taken.store(false, Release);
        }
    }
    // Kernel ticks come to all processors at once.
    // SAFETY: `sysconf` takes any name.
    let wanted = || unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as usize + 1;
    if COUNT.load(Relaxed) == 0 {
        add(code, wanted());
    }
}

/// Adds contexts if some unwind has found none free.
pub fn add_if_short() {
    if SHORT.swap(false, Relaxed)
        && let Some(code) = &*lock(&CODE)
    {
        add(code, 2);
    }
}

fn add(code: &Arc<Code>, more: usize) {
    for empty in SLOTS.iter().skip(COUNT.load(Relaxed)).take(more) {
        let Some(stack) = SpareStack::new() else {
            return;
        };
        let unwinder = Unwinder::new(code.clone());
        let (taken, context) = (
            AtomicBool::new(false),
            UnsafeCell::new(UnwindContext { stack, unwinder }),
        );
        empty.get_or_init(|| Box::new(Slot { taken, context }));
        COUNT.fetch_add(1, Release);
    }
}

#[cfg(all(test, loom))]
#[path = "../../../../../tests/models/src/context.rs"]
mod model;
