//! The heap workloads, with `profiled::Alloc` as the global allocator.

mod workloads;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[global_allocator]
static ALLOCATOR: profiled::Alloc<Bookkeeper> = profiled::Alloc::new(Bookkeeper);

static KEEPS_BOOKS: AtomicBool = AtomicBool::new(false);

/// The system allocator. With `KEEP_BOOKS` set, each call also allocates through the global one.
struct Bookkeeper;

fn keep_books() {
    thread_local!(static INSIDE: Cell<bool> = const { Cell::new(false) });
    if KEEPS_BOOKS.load(Relaxed) && !INSIDE.replace(true) {
        black_box(Box::new([0u8; 40]));
        INSIDE.set(false);
    }
}

// SAFETY: every call goes on to `System` unchanged.
unsafe impl GlobalAlloc for Bookkeeper {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        keep_books();
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        keep_books();
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        keep_books();
        unsafe { System.realloc(block, layout, size) }
    }
}

fn main() {
    KEEPS_BOOKS.store(std::env::var_os("KEEP_BOOKS").is_some(), Relaxed);
    workloads::run();
}
