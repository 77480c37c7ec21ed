//! A program whose allocator is neither wrapped nor built on `malloc`, so that no profiler sees it.

use std::alloc::{GlobalAlloc, Layout};
use std::ptr::null_mut;

#[global_allocator]
static ALLOCATOR: Pages = Pages;

struct Pages;

// SAFETY: each block is a mapping of its own, and larger alignments than a page's are refused.
unsafe impl GlobalAlloc for Pages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.align() > 4096 {
            return null_mut();
        }
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        match unsafe { libc::mmap(null_mut(), layout.size(), access, kind, -1, 0) } {
            libc::MAP_FAILED => null_mut(),
            block => block.cast(),
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { libc::munmap(block.cast(), layout.size()) };
    }
}

fn main() {
    let _guard = profiled::start("mem:mem.pprof").unwrap();
    std::hint::black_box(vec![1u8; 10 << 20]);
}
