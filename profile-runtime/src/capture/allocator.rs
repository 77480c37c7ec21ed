//! Finds out by which way the program's allocations reach us, by making some.

use std::alloc::Layout;
use std::hint::black_box;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::SeqCst;

use super::heap::private;
use super::hooks;
use crate::thread_state::apart::{HOOKS, ROUTES, Routing, WRAPPER};
use crate::thread_state::local::Local;
use crate::thread_state::own_work;

/// The stack that an unoptimized `std::alloc::alloc` takes. Any allocator of the program's adds more.
const FORWARDING: u64 = if cfg!(debug_assertions) { 96 } else { 0 };

/// How far we reach into the program's allocator.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Reach {
    Unseen,
    /// Rust's allocations are seen.
    Seen,
    /// Also, the profiler's allocations, libc's too, reach the private heap directly.
    Apart,
}

/// If `hooks` allows, the `malloc` family is redirected, unless a wrapper counts calls that may go
/// on to it. So nothing is seen twice.
pub fn reach(hooks: bool) -> Reach {
    let (_own, _routing) = (own_work(), Routing::by(0));
    if hooks && (probe(false).is_none() || hooks::malloc::is_bypassed()) {
        _ = hooks::malloc::install();
    }
    let Some(rust) = probe(false) else {
        return Reach::Unseen;
    };
    let is_direct = |c: u64| rust & WRAPPER != 0 || c.abs_diff(rust) <= FORWARDING;
    if probe(true).is_some_and(is_direct) && has_private_heap() {
        ROUTES.fetch_or(HOOKS, SeqCst);
        return Reach::Apart;
    }
    Reach::Seen
}

/// What an allocation by C's `malloc`, or else by Rust's allocator, leaves in
/// [`Local::last_allocation`]. `None` if it, or C's `free`, goes unseen. Both are called from
/// this one frame, so that the depths of their stacks compare.
#[inline(never)]
fn probe(by_c: bool) -> Option<u64> {
    unsafe extern "C" {
        fn malloc(size: usize) -> *mut u8;
        fn free(block: *mut u8);
    }
    let (local, layout) = (Local::get(), Layout::new::<u64>());
    local.last_allocation.set(0);
    let (frees, claimed_all) = (local.heap.frees.get(), private::claim_all(true));
    // SAFETY: the size is not 0, and the block goes back the way that it came.
    unsafe {
        if by_c {
            free(black_box(malloc(layout.size())));
        } else if let Some(block) =
            NonNull::new(black_box(std::alloc::alloc as unsafe fn(_) -> _)(layout))
        {
            std::alloc::dealloc(block.as_ptr(), layout);
        }
    }
    private::claim_all(claimed_all);
    let is_free_seen = !by_c || local.heap.frees.get() != frees;
    Some(local.last_allocation.get()).filter(|&it| it != 0 && is_free_seen)
}

fn has_private_heap() -> bool {
    let _routing = Routing::by(WRAPPER);
    let block = private::alloc(WRAPPER, 1, 1, false);
    // SAFETY: the block is new.
    block.is_some_and(|it| unsafe { private::free(it) })
}
