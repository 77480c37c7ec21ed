//! A stack of our own, so that a thread near the end of its own stack is never pushed over it.
//! Runs in signal handlers: it only makes system calls.

use std::cell::Cell;
use std::ffi::c_void;

use super::{arch, os};

/// For the unwinder, which needs tens of kilobytes in a debug build.
const SMALL: usize = 256 << 10;
/// For any work of ours. Only the pages that get used take memory.
pub const LARGE: usize = 2 << 20;

pub struct SpareStack {
    start: usize,
    bytes: usize,
    in_use: Cell<bool>,
}

/// Runs `work` on a new large stack, with signals blocked. It must not unwind.
pub fn run(work: &mut dyn FnMut()) {
    match SpareStack::of_size(LARGE) {
        Some(stack) => stack.run(work),
        None => os::without_signals(work),
    }
}

/// Runs `work` on a new small stack, for a handler that has all signals blocked.
#[inline(always)]
pub fn run_in_handler(work: &mut dyn FnMut()) {
    match &SpareStack::of_size(SMALL) {
        Some(stack) => stack.run_with_signals_blocked(work),
        None => work(),
    }
}

impl SpareStack {
    pub fn new() -> Option<Self> {
        Self::of_size(SMALL)
    }

    pub fn of_size(bytes: usize) -> Option<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: maps fresh memory, and protects the first page of that memory only.
        unsafe {
            let start = libc::mmap(std::ptr::null_mut(), bytes, access, flags, -1, 0);
            if start == libc::MAP_FAILED {
                return None;
            }
            libc::mprotect(start, 1, libc::PROT_NONE);
            Some(Self {
                start: start as usize,
                bytes,
                in_use: Cell::new(false),
            })
        }
    }

    pub fn top(&self) -> *mut u8 {
        (self.start + self.bytes) as *mut u8
    }

    /// Runs `work` on this stack. It must not panic.
    ///
    /// Signals are blocked meanwhile. If the caller is in a handler on the alternate stack, the
    /// kernel would put the next signal's frame on top of that handler's. And a handler of the
    /// program's, such as a garbage collector's, expects the thread on a stack that it knows.
    pub fn run(&self, work: &mut dyn FnMut()) {
        if self.in_use.get() {
            work()
        } else {
            os::without_signals(|| self.run_with_signals_blocked(work))
        }
    }

    /// As [`SpareStack::run`], for a caller that has blocked them.
    pub fn run_with_signals_blocked(&self, mut work: &mut dyn FnMut()) {
        unsafe extern "C" fn call(work: *mut c_void) {
            // SAFETY: this is the pointer passed below.
            unsafe { (*work.cast::<&mut dyn FnMut()>())() }
        }
        if self.in_use.replace(true) {
            return work();
        }
        // SAFETY: the stack is not `Sync` and was not in use, so it is this call's alone.
        unsafe { arch::call_on_stack((&raw mut work).cast(), call, self.top()) };
        self.in_use.set(false);
    }
}

impl Drop for SpareStack {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and nothing runs on it.
        unsafe { libc::munmap(self.start as *mut _, self.bytes) };
    }
}
