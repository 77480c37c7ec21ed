//! Once it has begun to record, its allocator refuses every thread but its own.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

static REFUSES: AtomicBool = AtomicBool::new(false);
static REFUSALS: AtomicU64 = AtomicU64::new(0);

thread_local!(static IS_MAIN: Cell<bool> = const { Cell::new(false) });

struct MainOnly;

// SAFETY: every block is the system's, and an allocator may refuse.
unsafe impl GlobalAlloc for MainOnly {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if REFUSES.load(SeqCst) && !IS_MAIN.get() {
            REFUSALS.fetch_add(1, SeqCst);
            return std::ptr::null_mut();
        }
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: MainOnly = MainOnly;

#[profiled::profiled(cpu, every = "100ms")]
fn main() {
    IS_MAIN.set(true);
    REFUSES.store(true, SeqCst);
    while REFUSALS.load(SeqCst) == 0 {
        programs::spin(10_000);
    }
    // An abort that ended the process would have done so by then.
    thread::sleep(Duration::from_millis(500));
    println!("done");
}
