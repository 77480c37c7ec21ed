//! Watches the `malloc` family, for a program whose memory comes from the system's allocator.
//!
//! These run inside every allocation, and may do what [`heap`] does.

use std::ffi::c_int;

pub use super::bypass::is_bypassed;
use super::{Unhookable, bypass, hooks};
use crate::capture::heap::{self, allocate};
use crate::sys::loader;

use crate::thread_state::apart::HOOKS;

hooks! {
    all, real, "C";

    fn free(block: *mut u8) {
        if block.is_null() {
            return real();
        }
        // SAFETY: the program gives the block up.
        unsafe { heap::free(block, (), |block, ()| self::real()(block)) }
    }

    fn malloc(size: usize) -> *mut u8 {
        allocate::<HOOKS, false>(size, 1, real)
    }

    fn calloc(count: usize, size: usize) -> *mut u8 {
        allocate::<HOOKS, true>(count.saturating_mul(size), 1, real)
    }

    fn realloc(block: *mut u8, size: usize) -> *mut u8 {
        if block.is_null() {
            return allocate::<HOOKS, false>(size, 1, real);
        }
        // SAFETY: the program gives the block up, and libc knows its size.
        unsafe { heap::reallocate::<HOOKS>(block, size, 1, || libc::malloc_usable_size(block.cast()), real) }
    }

    fn aligned_alloc(alignment: usize, size: usize) -> *mut u8 {
        allocate::<HOOKS, false>(size, alignment, real)
    }

    fn memalign(alignment: usize, size: usize) -> *mut u8 {
        allocate::<HOOKS, false>(size, alignment, real)
    }

    fn posix_memalign(out: *mut *mut u8, alignment: usize, size: usize) -> c_int {
        let mut error = 0;
        let block = allocate::<HOOKS, false>(size, alignment, || {
            error = real();
            // SAFETY: on success, libc has just written the block's address there.
            if error == 0 { unsafe { *out } } else { std::ptr::null_mut() }
        });
        if error == 0 {
            // SAFETY: the caller gave this place for the address.
            unsafe { *out = block };
        }
        error
    }
}

/// A `malloc` that is linked in with us, as a sanitizer's is, gets Rust's calls with no import
/// between. The hooks would see half of a block's life, and run on threads that it has let go of.
pub fn install() -> Result<(), Unhookable> {
    if loader::own_range().contains(&bypass::malloc()) {
        return Err(Unhookable);
    }
    super::install(all())
}
