//! The system's allocator, called past the hooks on `malloc`.
//!
//! Runs inside every allocation. Blocks are those of `System`, and may be freed by either.

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// What `malloc` aligns a block to, if the block is at least as large.
const ALIGNMENT: usize = 16;

struct Functions {
    malloc: unsafe extern "C" fn(usize) -> *mut c_void,
    calloc: unsafe extern "C" fn(usize, usize) -> *mut c_void,
    realloc: unsafe extern "C" fn(*mut c_void, usize) -> *mut c_void,
    posix_memalign: unsafe extern "C" fn(*mut *mut c_void, usize, usize) -> c_int,
    free: unsafe extern "C" fn(*mut c_void),
}

/// The loader fills these in as data, and hooks rewrite only the slots of imports.
static LIBC: Functions = Functions {
    malloc: libc::malloc,
    calloc: libc::calloc,
    realloc: libc::realloc,
    posix_memalign: libc::posix_memalign,
    free: libc::free,
};

/// Set by `alloc_zeroed` alone, to keep it off the common path.
static IN_USE: AtomicBool = AtomicBool::new(false);

/// Loads one of [`LIBC`] for real, as the compiler would make a known function a call of the import.
#[inline(always)]
fn unhooked<F: Copy>(function: &'static F) -> F {
    // SAFETY: it is a live reference.
    unsafe { ptr::read_volatile(function) }
}

/// The address of the program's `malloc`.
pub(super) fn malloc() -> u64 {
    unhooked(&LIBC.malloc) as usize as u64
}

/// Whether the global allocator comes by here, and so goes past the hooks.
pub fn is_bypassed() -> bool {
    let _own = crate::thread_state::own_work();
    drop(std::hint::black_box(vec![0u8; 1]));
    IN_USE.load(Relaxed)
}

#[inline(always)]
fn suits_malloc(alignment: usize, size: usize) -> bool {
    alignment <= ALIGNMENT && alignment <= size
}

pub struct Bypass;

// SAFETY: each block is libc's, of the size asked for. `malloc`, `calloc` and `realloc` serve only
// where their alignment is enough, and `posix_memalign` gets a power of two of at least a word.
unsafe impl GlobalAlloc for Bypass {
    #[inline(always)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if suits_malloc(layout.align(), layout.size()) {
            // SAFETY: `malloc` takes any size.
            unsafe { unhooked(&LIBC.malloc)(layout.size()).cast() }
        } else {
            aligned(layout.align(), layout.size())
        }
    }

    #[inline(always)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if !IN_USE.load(Relaxed) {
            IN_USE.store(true, Relaxed);
        }
        if suits_malloc(layout.align(), layout.size()) {
            // SAFETY: `calloc` takes any size.
            return unsafe { unhooked(&LIBC.calloc)(layout.size(), 1).cast() };
        }
        let block = aligned(layout.align(), layout.size());
        if !block.is_null() {
            // SAFETY: the block is new, and this large.
            unsafe { block.write_bytes(0, layout.size()) };
        }
        block
    }

    #[inline(always)]
    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: the caller gives up a block of libc's.
        unsafe { unhooked(&LIBC.free)(block.cast()) }
    }

    #[inline(always)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if suits_malloc(layout.align(), size) {
            // SAFETY: the caller gives up a block of libc's, unless this fails.
            return unsafe { unhooked(&LIBC.realloc)(block.cast(), size).cast() };
        }
        let new = aligned(layout.align(), size);
        if !new.is_null() {
            // SAFETY: the blocks are distinct and at least this large, and the old one is given up.
            unsafe {
                new.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
        }
        new
    }
}

#[cold]
fn aligned(alignment: usize, size: usize) -> *mut u8 {
    let (mut block, alignment) = (ptr::null_mut(), alignment.max(size_of::<usize>()));
    // SAFETY: the pointer is to a live value, and the alignment a power of two of at least a word.
    match unsafe { unhooked(&LIBC.posix_memalign)(&mut block, alignment, size) } {
        0 => block.cast(),
        _ => ptr::null_mut(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_keep_their_alignment_and_contents_as_they_grow_and_shrink() {
        for alignment in [1, 8, 16, 32, 4096] {
            let mut layout = Layout::from_size_align(3, alignment).unwrap();
            // SAFETY: each call has the block's current layout, and touches its first three bytes.
            unsafe {
                let mut block = Bypass.alloc_zeroed(layout);
                assert_eq!(block.cast::<[u8; 3]>().replace(*b"abc"), [0; 3]);
                for size in [100_000, 16, 3] {
                    block = Bypass.realloc(block, layout, size);
                    layout = Layout::from_size_align(size, alignment).unwrap();
                    assert!(block.addr().is_multiple_of(alignment));
                    assert_eq!(block.cast::<[u8; 3]>().read(), *b"abc");
                }
                Bypass.dealloc(block, layout);
            }
        }
    }
}
