//! Takes away what the profiler needs, or gives it a host that is easy to harm.

mod hosts;
mod wants;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::Mutex;

/// Holds a lock while it calls `malloc`, as allocators that keep accounts do.
struct Locking(Mutex<()>);

#[global_allocator]
static ALLOCATOR: Locking = Locking(Mutex::new(()));

// SAFETY: every call is passed on unchanged.
unsafe impl GlobalAlloc for Locking {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let _turn = self.0.lock();
        // SAFETY: as above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let _turn = self.0.lock();
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

fn main() {
    programs::scenarios!(
        hosts::allocator_with_a_lock,
        hosts::library_with_its_own_malloc,
        hosts::recording_in_a_constructor,
        wants::suffer,
    );
}
