//! A stack of our own for the unwinder, whose frames are large, so that a thread near the end of
//! its own stack is never pushed over it. Runs in signal handlers: it only makes system calls.

use std::cell::Cell;
use std::ffi::c_void;

use super::{arch, os};

/// Only the pages that get used take memory. A debug build needs tens of kilobytes.
const BYTES: usize = 1 << 20;
const GUARD: usize = 1 << 16;

/// Never unmapped.
pub struct SpareStack {
    top: usize,
    in_use: Cell<bool>,
}

impl SpareStack {
    pub fn new() -> Option<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: maps fresh memory, and protects a part of that memory only.
        unsafe {
            let start = libc::mmap(std::ptr::null_mut(), BYTES, access, flags, -1, 0);
            (start != libc::MAP_FAILED).then(|| {
                libc::mprotect(start, GUARD, libc::PROT_NONE);
                Self {
                    top: start as usize + BYTES,
                    in_use: Cell::new(false),
                }
            })
        }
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
        unsafe { arch::call_on_stack((&raw mut work).cast(), call, self.top as *mut u8) };
        self.in_use.set(false);
    }
}
