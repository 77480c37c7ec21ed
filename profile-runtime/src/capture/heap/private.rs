//! Sends the profiler's own allocations to its private heap. Runs inside the allocator.

#[cfg(not(portable))]
pub use linux::*;
#[cfg(portable)]
pub use none::*;

#[cfg(not(portable))]
mod linux {
    use crate::sys::private_heap as heap;
    pub use crate::sys::private_heap::{claim_all, claims};
    use crate::sys::{in_forked_child, os};
    use crate::thread_state::local::Local;
    use crate::thread_state::own_work;

    /// `None` if the allocation is the program's, or there is no room.
    pub fn alloc(route: u64, size: usize, align: usize, zeroed: bool) -> Option<*mut u8> {
        let is_ours = Local::get().private.get() & route != 0 && !in_forked_child();
        let block = is_ours
            .then(|| heap::alloc(size, align))
            .filter(|it| !it.is_null())?;
        if zeroed {
            // SAFETY: the block is new, and this large.
            unsafe { block.write_bytes(0, size) };
        }
        Some(block)
    }

    /// Whether this is our work, and the program may have been stopped inside its allocator.
    fn must_avoid_allocator() -> bool {
        heap::is_claiming_all() && Local::get().private.get() != 0
    }

    /// A thread that is not at our work gets one of our blocks only now and then.
    fn uninterrupted<R>(work: impl FnOnce() -> R) -> R {
        if Local::get().private.get() != 0 {
            return work();
        }
        let _own = own_work();
        os::without_signals(work)
    }

    /// False if the block is left to the program's allocator. One that can't go there is leaked.
    ///
    /// # Safety
    /// The block is live, and the caller gives it up.
    pub unsafe fn free(block: *mut u8) -> bool {
        if !heap::holds(block) {
            return must_avoid_allocator();
        }
        if !in_forked_child() {
            // SAFETY: see above.
            uninterrupted(|| unsafe { heap::free(block) });
        }
        true
    }

    /// `None` if the block is left to the program's allocator.
    ///
    /// # Safety
    /// As for [`free`], unless the result is null. `old_size` gives a length that may be read of it.
    pub unsafe fn realloc(
        old: *mut u8,
        size: usize,
        align: usize,
        old_size: impl FnOnce() -> usize,
    ) -> Option<*mut u8> {
        if heap::holds(old) {
            // SAFETY: see above.
            return Some(uninterrupted(|| unsafe { heap::realloc(old, size, align) }));
        }
        let new = must_avoid_allocator()
            .then(|| heap::alloc(size, align))
            .filter(|it| !it.is_null())?;
        // SAFETY: the blocks are distinct, and each is at least this large.
        unsafe { new.copy_from_nonoverlapping(old, size.min(old_size())) };
        Some(new)
    }
}

/// Other systems have no private heap.
#[cfg(portable)]
#[allow(clippy::missing_safety_doc)]
mod none {
    pub fn claims(_address: usize) -> bool {
        false
    }

    pub fn claim_all(_on: bool) -> bool {
        false
    }

    pub fn alloc(_route: u64, _size: usize, _align: usize, _zeroed: bool) -> Option<*mut u8> {
        None
    }

    pub unsafe fn free(_block: *mut u8) -> bool {
        false
    }

    pub unsafe fn realloc(
        _: *mut u8,
        _: usize,
        _: usize,
        _: impl FnOnce() -> usize,
    ) -> Option<*mut u8> {
        None
    }
}
