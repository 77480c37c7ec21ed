//! Stack unwinding from `.eh_frame`, with no need of frame pointers.
//!
//! [`from_caller`] and [`interrupted`] run in hooks and signal handlers: they never allocate or
//! lock, and read only memory that is known to be readable.

mod code;
mod loaded;
mod memory;
mod shortcuts;
mod sleeper;
mod system;
mod workbench;

use code::Code;
pub use loaded::follow_loader;
pub use sleeper::Sleepers;
pub use system::stack_pointers;
pub use workbench::add_if_short;

use crate::capture::walk::MAX_FRAMES;
pub use crate::capture::walk::{Activity, Unreadable, Walk};
use crate::sys::arch::Registers;
use crate::thread_state::local::Local;
use memory::StackMemory;

/// The stack that a signal interrupted, unless that was our own work. `take` runs on a spare stack.
/// `None` if every workbench is in use.
pub fn interrupted<R>(
    local: &Local,
    context: &libc::ucontext_t,
    mut take: impl FnMut(Walk<'_>) -> R,
) -> Option<R> {
    workbench::with(|bench| {
        take(match local.does_own_work() {
            true => Walk::OWN_WORK,
            false => walk_own(bench, local, &Registers::interrupted(context)),
        })
    })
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

fn walk_own<'a>(bench: &'a mut workbench::Taken<'_>, local: &Local, from: &Registers) -> Walk<'a> {
    let mut memory = StackMemory::new(local, from.sp);
    bench.walk(*from, &mut |address| memory.read(address), |_| false)
}
