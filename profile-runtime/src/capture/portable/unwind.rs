//! The calling thread's stack, from the system's unwinder.
//!
//! This runs inside the allocator, and never in a signal handler.

pub use crate::capture::walk::{Activity, Unreadable, Walk};
use crate::thread_state::local::Local;

/// The buffer is on the program's own stack.
const MAX_FRAMES: usize = 256;

/// Visits each frame's return address and stack pointer, from the innermost, until it says to stop.
pub fn trace(mut visit: impl FnMut(u64, usize) -> bool) {
    // SAFETY: the unwinders of the supported targets may run on any number of threads. The lock of
    // the synchronized form could be held by the very thread that is allocating.
    unsafe { backtrace::trace_unsynchronized(|it| visit(it.ip().addr() as u64, it.sp().addr())) }
}

/// The stack of the function that called the one this is inlined into.
#[inline(always)]
pub fn from_caller<R>(_local: &Local, mut take: impl FnMut(Walk<'_>) -> R) -> R {
    let (mut frames, mut depth) = ([0; MAX_FRAMES], 0);
    let here = frames.as_ptr().addr();
    trace(|address, sp| {
        if sp > here && address != 0 {
            frames[depth] = address - 1;
            depth += 1;
        }
        depth < MAX_FRAMES
    });
    take(Walk::of(&frames[..depth], depth < MAX_FRAMES))
}

impl<'a> Walk<'a> {
    /// The frames' code must still be loaded when they are named.
    pub fn of(frames: &'a [u64], complete: bool) -> Self {
        Self {
            frames,
            complete: complete && !frames.is_empty(),
            generation: u32::MAX,
        }
    }
}

/// Visits the stack pointer of each frame, from the innermost, until it says to stop.
pub fn stack_pointers(visit: &mut dyn FnMut(usize) -> bool) {
    trace(|_, sp| visit(sp));
}

/// The system's unwinder has no pool to run short.
pub fn add_if_short() {}

/// No thread can be looked at from outside.
#[derive(Default)]
pub struct Sleepers(());

impl Sleepers {
    pub fn look(&mut self, _: u32, _: &mut dyn FnMut(Walk<'_>)) -> Result<Activity, Unreadable> {
        Err(Unreadable)
    }
}

/// The system's unwinder doesn't tell.
pub fn lacks_table(_address: u64) -> bool {
    false
}
