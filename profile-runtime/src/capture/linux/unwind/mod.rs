//! Stack unwinding from `.eh_frame`, with no need of frame pointers.
//!
//! [`from_caller`] and [`interrupted`] run in hooks and signal handlers: they never allocate or
//! lock, and read only memory that is known to be readable.

mod code;
mod frame;
mod memory;
mod sleeper;
mod workbench;

pub(super) use code::{Code, Tables};
pub use frame::is_in_callers_frame;
pub use sleeper::{Activity, Sleepers};
pub use workbench::add_if_short;
pub(super) use workbench::publish;

use super::arch::Registers;
use super::local::Local;
use memory::StackMemory;

/// The deepest stack that is kept whole. Of a deeper one, the leaf end is kept.
const MOST_FRAMES: usize = 512;

/// A stack, leaf first. Callers' addresses point into their call instructions.
#[derive(Clone, Copy)]
pub struct Walk<'a> {
    pub frames: &'a [u64],
    /// Whether it reaches the thread's root.
    pub complete: bool,
    /// See [`super::modules::Atlas`].
    pub era: u32,
}

impl Walk<'_> {
    /// No stack could be had.
    pub const NONE: Self = Self {
        frames: &[],
        complete: false,
        era: 0,
    };
    /// The thread was doing the profiler's work.
    pub const OWN_WORK: Self = Self {
        complete: true,
        ..Self::NONE
    };
}

/// The stack that a signal interrupted. `None` if every workbench is in use.
pub(super) fn interrupted<R>(
    local: &Local,
    context: &libc::ucontext_t,
    mut take: impl FnMut(Walk<'_>) -> R,
) -> Option<R> {
    workbench::with(|bench| take(walk_own(bench, local, &Registers::interrupted(context))))
}

/// The stack of the function that called the one this is inlined into.
#[inline(always)]
pub fn from_caller<R>(local: &Local, mut take: impl FnMut(Walk<'_>) -> R) -> R {
    let registers = Registers::here();
    let taken = workbench::with_patience(|bench| {
        let walk = walk_own(bench, local, &registers);
        let frames = walk.frames.get(1..).unwrap_or_default();
        take(Walk { frames, ..walk })
    });
    taken.unwrap_or_else(|| take(Walk::NONE))
}

fn walk_own<'a>(bench: &'a mut workbench::Workbench, local: &Local, from: &Registers) -> Walk<'a> {
    let mut memory = StackMemory::new(local, from.unwind.sp());
    bench.walk(*from, &mut |address| memory.read(address), |_, _| false)
}
