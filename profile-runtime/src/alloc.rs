//! The allocator wrapper.

use std::alloc::{GlobalAlloc, Layout, System};

#[cfg(recording)]
use crate::{capture::heap, thread_state::apart::WRAPPER};

/// An allocator that lets `mem` see what goes through it, and otherwise is `A`.
///
/// The system's allocator on Linux with glibc is seen without one. Elsewhere `#[profiled]` on `main`
/// installs one. Declare it yourself for a test binary there, or around an allocator of your own:
///
/// ```
/// # use profiled_runtime as profiled;
/// #[global_allocator]
/// static ALLOCATOR: profiled::Alloc = profiled::Alloc::new(std::alloc::System);
/// ```
///
/// It adds no header to a block, and while nothing records, one load and one branch to a call.
#[derive(Debug, Default)]
pub struct Alloc<A = System>(A);

impl<A> Alloc<A> {
    /// Wraps `inner`.
    pub const fn new(inner: A) -> Self {
        Self(inner)
    }
}

impl<A: GlobalAlloc + 'static> Alloc<A> {
    /// `System` is replaced by the same allocator, called past the hooks on `malloc`. The hooks then
    /// see only its other callers: C libraries, and crates that use `System` directly.
    #[inline(always)]
    fn inner(&self) -> &dyn GlobalAlloc {
        #[cfg(all(recording, not(portable)))]
        if std::any::TypeId::of::<A>() == std::any::TypeId::of::<System>() {
            return &crate::capture::hooks::bypass::Bypass;
        }
        &self.0
    }
}

// SAFETY: every call of the program's goes to the inner allocator, unchanged and exactly once, and
// its result is returned. The profiler's own blocks come from its private heap, and go back there.
// The bookkeeping around it never touches a block and never unwinds.
unsafe impl<A: GlobalAlloc + 'static> GlobalAlloc for Alloc<A> {
    #[inline(always)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the inner allocator's demands.
        let call = move || unsafe { self.inner().alloc(layout) };
        #[cfg(recording)]
        let call = || heap::allocate::<WRAPPER, false>(layout.size(), layout.align(), call);
        call()
    }

    #[inline(always)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        let call = move || unsafe { self.inner().alloc_zeroed(layout) };
        #[cfg(recording)]
        let call = || heap::allocate::<WRAPPER, true>(layout.size(), layout.align(), call);
        call()
    }

    #[inline(always)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        let call = move |block, layout| unsafe { self.inner().dealloc(block, layout) };
        #[cfg(recording)]
        // SAFETY: as above.
        let call = |block, layout| unsafe { heap::free(block, layout, call) };
        call(block, layout);
    }

    #[inline(always)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        let call = move || unsafe { self.inner().realloc(block, layout, size) };
        #[cfg(recording)]
        // SAFETY: as above.
        let call = || unsafe {
            heap::reallocate::<WRAPPER>(block, size, layout.align(), || layout.size(), call)
        };
        call()
    }
}
