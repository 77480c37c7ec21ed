//! Watches the `malloc` family, for a program that has no [`crate::Alloc`].
//!
//! These run inside every allocation, and may do what [`heap`] does.

use std::ffi::c_int;

use super::{Unhookable, hooks};
use crate::capture::heap::{self, allocate};

hooks! {
    all, real, "C";

    fn free(block: *mut u8) {
        if block.is_null() { real() } else { heap::free(block, (), |_, ()| real()) }
    }

    fn malloc(size: usize) -> *mut u8 {
        allocate(size, real)
    }

    fn calloc(count: usize, size: usize) -> *mut u8 {
        allocate(count.saturating_mul(size), real)
    }

    fn realloc(block: *mut u8, size: usize) -> *mut u8 {
        if block.is_null() { allocate(size, real) } else { heap::reallocate(block, size, real) }
    }

    fn aligned_alloc(alignment: usize, size: usize) -> *mut u8 {
        allocate(size, real)
    }

    fn memalign(alignment: usize, size: usize) -> *mut u8 {
        allocate(size, real)
    }

    fn posix_memalign(out: *mut *mut u8, alignment: usize, size: usize) -> c_int {
        let mut error = 0;
        allocate(size, || {
            error = real();
            // SAFETY: on success, libc has just written the block's address there.
            if error == 0 { unsafe { *out } } else { std::ptr::null_mut() }
        });
        error
    }
}

pub fn install() -> Result<(), Unhookable> {
    super::install(all())
}
