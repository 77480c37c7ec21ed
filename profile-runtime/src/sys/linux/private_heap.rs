//! A heap of our own, so that we neither disturb the program's allocator nor need its locks.
//!
//! It is one range of addresses, far from all others, that is mapped as it is used. So a single
//! comparison tells its blocks from the program's. Runs inside the allocator.

use std::cell::UnsafeCell;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::time::Duration;

use dlmalloc::Dlmalloc;

use super::os;

/// The range's size and alignment.
const RANGE: usize = 1 << 34;
/// What `malloc` aligns a block to.
const ALIGNMENT: usize = 16;
/// The pages of a freed block of this size go back to the system.
const LARGE: usize = 256 << 10;

static START: AtomicUsize = AtomicUsize::new(0);
/// How much of the range is mapped. Written under the lock.
static MAPPED: AtomicUsize = AtomicUsize::new(0);
/// 0, [`RANGE`] once there is a heap, or all ones while [`claim_all`] is in force.
static CLAIMED: AtomicUsize = AtomicUsize::new(0);

struct Heap {
    /// Not std's lock, as the handlers of `fork` take it in one call and release it in another.
    locked: AtomicBool,
    blocks: UnsafeCell<Dlmalloc<Pages>>,
}

// SAFETY: `blocks` is only touched by the thread that set `locked`.
unsafe impl Sync for Heap {}

static HEAP: Heap = Heap {
    locked: AtomicBool::new(false),
    blocks: UnsafeCell::new(Dlmalloc::new_with_allocator(Pages)),
};

/// Maps the range from its start, as `sbrk` would.
struct Pages;

fn map_at(address: usize, bytes: usize) -> bool {
    let (access, flags) = (
        libc::PROT_READ | libc::PROT_WRITE,
        libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
    );
    // SAFETY: without `MAP_FIXED` nothing is replaced, and only the new mapping is unmapped.
    unsafe {
        let mapped = libc::mmap(address as *mut _, bytes, access, flags, -1, 0);
        if mapped != libc::MAP_FAILED && mapped.addr() != address {
            libc::munmap(mapped, bytes);
        }
        mapped.addr() == address
    }
}

// SAFETY: each region is newly mapped, and stays so until it is given back.
unsafe impl dlmalloc::Allocator for Pages {
    fn alloc(&self, bytes: usize) -> (*mut u8, usize, u32) {
        let mapped = MAPPED.load(Relaxed);
        let mut start = Some(START.load(Relaxed)).filter(|&it| it != 0);
        if bytes > RANGE - mapped {
            start = None;
        } else if start.is_none() {
            // Half way down to 0 from the libraries, the kernel puts nothing of its own accord.
            let middle = (libc::getpid as *const ())
                .addr()
                .max(ptr::from_ref(&bytes).addr())
                / 2
                / RANGE;
            let mut candidates = (middle.saturating_sub(8).max(1)..=middle)
                .rev()
                .map(|it| it * RANGE);
            start = candidates.find(|&it| map_at(it, bytes));
            start.inspect(|&it| START.store(it, SeqCst));
            start.inspect(|_| _ = CLAIMED.fetch_or(RANGE, SeqCst));
        } else {
            start = start.filter(|it| map_at(it + mapped, bytes));
        }
        start.inspect(|_| MAPPED.store(mapped + bytes, SeqCst));
        (
            start.map_or(ptr::null_mut(), |it| (it + mapped) as *mut u8),
            bytes,
            0,
        )
    }

    fn remap(&self, _: *mut u8, _: usize, _: usize, _: bool) -> *mut u8 {
        ptr::null_mut()
    }

    fn free_part(&self, region: *mut u8, bytes: usize, kept: usize) -> bool {
        MAPPED.fetch_sub(bytes - kept, SeqCst);
        // SAFETY: the allocator gives up the end of its one region.
        unsafe { libc::munmap(region.add(kept).cast(), bytes - kept) };
        true
    }

    fn free(&self, _: *mut u8, _: usize) -> bool {
        false
    }

    fn can_release_part(&self, _: u32) -> bool {
        true
    }

    fn allocates_zeros(&self) -> bool {
        true
    }

    fn page_size(&self) -> usize {
        os::page_size() as usize
    }
}

/// Keeps every other thread out of the heap until [`unlock`].
pub fn lock() {
    for attempt in 0u32.. {
        if !HEAP.locked.load(Relaxed) && !HEAP.locked.swap(true, Acquire) {
            return;
        } else if attempt > 1000 {
            os::nap(Duration::from_micros(20));
        }
        std::hint::spin_loop();
    }
}

pub fn unlock() {
    HEAP.locked.store(false, Release);
}

fn with_heap<R>(work: impl FnOnce(&mut Dlmalloc<Pages>) -> R) -> R {
    lock();
    // SAFETY: this thread holds the lock.
    let result = work(unsafe { &mut *HEAP.blocks.get() });
    unlock();
    result
}

/// Whether freeing the block at this address needs a closer look: true of all of ours.
#[inline(always)]
pub fn claims(address: usize) -> bool {
    address ^ START.load(Relaxed) < CLAIMED.load(Relaxed)
}

/// Turns on or off the claim to every address. Returns the setting that it replaces.
pub fn claim_all(on: bool) -> bool {
    let range = if START.load(SeqCst) == 0 { 0 } else { RANGE };
    CLAIMED.swap(if on { usize::MAX } else { range }, SeqCst) == usize::MAX
}

pub fn is_claiming_all() -> bool {
    CLAIMED.load(Relaxed) == usize::MAX
}

/// Whether the block is one of ours.
pub fn holds(block: *mut u8) -> bool {
    block.addr().wrapping_sub(START.load(SeqCst)) < MAPPED.load(SeqCst)
}

/// Null if there is no room. No signal handler may interrupt this or the functions below.
pub fn alloc(size: usize, align: usize) -> *mut u8 {
    // SAFETY: it takes any size, and any alignment that is a power of two.
    with_heap(|heap| unsafe { heap.c_memalign(align.next_power_of_two(), size) })
}

/// How many bytes of the block may be used.
///
/// # Safety
/// The block is a live one of ours.
pub unsafe fn size_of_block(block: *mut u8) -> usize {
    // SAFETY: before each block dlmalloc keeps its size, that word included, and three flags. The
    // lock keeps a neighbour from changing those.
    with_heap(|_| unsafe { (*block.cast::<usize>().sub(1) & !7) - size_of::<usize>() })
}

/// # Safety
/// The block is a live one of ours, which the caller gives up.
pub unsafe fn free(block: *mut u8) {
    // SAFETY: the contents are no longer needed, and only whole pages inside the block are dropped.
    unsafe {
        let size = size_of_block(block);
        if size >= LARGE {
            let page = os::page_size() as usize;
            let lead = block.align_offset(page);
            libc::madvise(
                block.add(lead).cast(),
                (size - lead) / page * page,
                libc::MADV_DONTNEED,
            );
        }
        with_heap(|heap| heap.c_free(block));
    }
}

/// As C's `realloc`, with the alignment kept.
///
/// # Safety
/// As for [`free`], unless the result is null.
pub unsafe fn realloc(block: *mut u8, size: usize, align: usize) -> *mut u8 {
    // SAFETY: the blocks are distinct, and each is at least as large as what is copied.
    unsafe {
        let old_size = size_of_block(block);
        if align <= ALIGNMENT && old_size < LARGE {
            return with_heap(|heap| heap.c_realloc(block, size));
        }
        let new = alloc(size, align);
        if !new.is_null() {
            new.copy_from_nonoverlapping(block, size.min(old_size));
            free(block);
        }
        new
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_keep_their_contents_and_are_told_from_others() {
        for align in [1, 16, 4096] {
            let mut block = alloc(3, align);
            // SAFETY: the block is live throughout, and only its first three bytes are touched.
            unsafe {
                block.cast::<[u8; 3]>().write(*b"abc");
                for size in [100, 3 << 20, 5 << 20, 3] {
                    block = realloc(block, size, align);
                    assert!(
                        holds(block) && claims(block.addr()) && block.addr().is_multiple_of(align)
                    );
                    assert!((size..size + 128).contains(&size_of_block(block)));
                    assert_eq!(block.cast::<[u8; 3]>().read(), *b"abc");
                }
                free(block);
            }
        }
        assert!(!holds(&raw mut *Box::new(0)));
    }
}
