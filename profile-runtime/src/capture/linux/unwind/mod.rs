//! Stack unwinding from `.eh_frame`, with no need of frame pointers.
//!
//! [`from_caller`] and [`interrupted`] run in hooks and signal handlers: they never allocate or
//! lock, and read only memory that is known to be readable.

mod cfi;
mod code;
mod context;
mod loaded;
mod memory;
mod rules;
mod sleeper;
mod system;
mod tables;
mod undescribed;
mod unwinder;

pub use context::add_if_short;
pub use loaded::{follow_loader, lacks_table};
pub use sleeper::Sleepers;
pub use system::stack_pointers;

pub use crate::capture::walk::{Activity, Walk};
use crate::sys::arch::Registers;
use crate::thread_state::local::Local;
use context::Taken;
use memory::StackMemory;
use unwinder::Start;

/// The stack that a signal interrupted, unless that was our own work. `take` runs on a spare stack.
/// `None` if every context is in use.
pub fn interrupted<R>(
    local: &Local,
    context: &libc::ucontext_t,
    mut take: impl FnMut(Walk<'_>) -> R,
) -> Option<R> {
    context::with(|taken| {
        take(match local.does_own_work() {
            true => Walk::OWN_WORK,
            false => walk_own(
                taken,
                local,
                Start {
                    registers: Registers::interrupted(context),
                    context: Some(context),
                },
            ),
        })
    })
}

/// The stack of the function that called the one this is inlined into.
#[inline(always)]
pub fn from_caller<R>(local: &Local, mut take: impl FnMut(Walk<'_>) -> R) -> R {
    let registers = Registers::here();
    let result = context::with_retries(|taken| {
        let walk = walk_own(
            taken,
            local,
            Start {
                registers,
                context: None,
            },
        );
        let frames = walk.frames.get(1..).unwrap_or_default();
        take(Walk { frames, ..walk })
    });
    result.unwrap_or_else(|| take(Walk::NONE))
}

fn walk_own<'a>(taken: &'a mut Taken<'_>, local: &Local, start: Start<'_>) -> Walk<'a> {
    let mut memory = StackMemory::new(local, start.registers.sp);
    let read = &mut |address| memory.read(address);
    taken.unwinder.walk(taken.stack, start, read, |_| false)
}
