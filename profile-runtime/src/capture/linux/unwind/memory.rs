//! Reads the calling thread's stack without ever faulting, whatever the unwind tables say.
//!
//! Runs in signal handlers: it makes system calls, and nothing else.

use crate::sys::arch;
use crate::sys::loader::auxiliary;
use crate::thread_state::local::Local;

/// No system has smaller pages.
const PAGE: u64 = 4096;
/// A stack pointer further than this from the end of the thread's stack is taken to be elsewhere.
const MAX_OWN: u64 = 64 << 20;
/// A function may keep registers this far below the stack pointer, and its table goes on saying
/// where it had saved those that it has popped.
const RED_ZONE: u64 = 128;

pub struct StackMemory<'a> {
    local: &'a Local,
    /// All from here to `end` is readable.
    start: u64,
    end: u64,
    /// Whether the walk has reached the thread's own stack, which it never leaves again. Before
    /// that it is on the stacks of signal handlers and coroutines, or on added segments.
    is_on_own_stack: bool,
}

impl<'a> StackMemory<'a> {
    #[inline]
    pub fn new(local: &'a Local, sp: u64) -> Self {
        let page = sp - sp % PAGE;
        let mut memory = Self {
            local,
            start: page,
            end: page,
            is_on_own_stack: false,
        };
        memory.enter_own_stack(sp);
        memory
    }

    #[inline(always)]
    pub fn read(&mut self, address: u64) -> Result<u64, ()> {
        let is_known = (self.start..self.end).contains(&address);
        if !address.is_multiple_of(8) || !is_known && !self.reach(address) {
            return Err(());
        }
        // SAFETY: the word is aligned, and in memory that has been found readable.
        Ok(unsafe { arch::load(address) })
    }

    /// Does nothing unless `address` is on the thread's own stack.
    #[inline]
    fn enter_own_stack(&mut self, address: u64) {
        let ([low, high], lowest) = (&self.local.stack, address.saturating_sub(RED_ZONE));
        if lowest < low.get() || high.get() == 0 {
            explore(self.local, lowest);
        }
        if (low.get()..high.get()).contains(&address) {
            (self.start, self.end) = (lowest.max(low.get()), high.get());
            self.is_on_own_stack = true;
        }
    }

    #[cold]
    fn reach(&mut self, address: u64) -> bool {
        if self.is_on_own_stack {
            return false;
        }
        self.enter_own_stack(address);
        let page = address - address % PAGE;
        if !self.is_on_own_stack && page != 0 && is_readable(page) {
            (self.start, self.end) = (page, page + PAGE);
        }
        (self.start..self.end).contains(&address)
    }
}

/// Extends the known part of the thread's stack down towards `sp`, up to the first guard page.
#[cold]
fn explore(local: &Local, sp: u64) {
    let [low, high] = &local.stack;
    if high.get() == 0 {
        // `pthread_getattr_np` allocates and locks. But the kernel puts its random bytes above
        // the first stack, and libc puts a thread's descriptor above that thread's.
        let end = match local.tid() == std::process::id() {
            true => auxiliary(libc::AT_RANDOM),
            // SAFETY: `pthread_self` can't fail.
            false => (unsafe { libc::pthread_self() }) as u64,
        };
        high.set(end - end % 8);
        low.set(end - end % PAGE);
    }
    if high.get().wrapping_sub(sp) < MAX_OWN {
        while sp < low.get() && is_readable(low.get() - PAGE) {
            low.sub(PAGE);
        }
    }
}

/// The kernel reads the signal set before it rejects the request, so the error tells which failed.
fn is_readable(page: u64) -> bool {
    // SAFETY: the kernel checks the pointer, and the invalid first argument makes it change nothing.
    unsafe {
        libc::syscall(libc::SYS_rt_sigprocmask, -1i64, page, 0usize, 8usize) == -1
            && *libc::__errno_location() == libc::EINVAL
    }
}

#[cfg(test)]
mod tests {
    use std::ptr;

    use super::*;

    #[test]
    fn reads_the_stack_and_refuses_what_lies_outside() {
        let value = std::hint::black_box(0x1234_u64);
        let address = ptr::from_ref(&value) as u64;
        let mut memory = StackMemory::new(Local::get(), address);
        assert_eq!(memory.read(address), Ok(0x1234));
        for outside in [
            0,
            address - RED_ZONE - 8,
            address + 1,
            address + MAX_OWN,
            u64::MAX - 7,
        ] {
            assert_eq!(memory.read(outside), Err(()));
        }
    }

    #[test]
    fn a_foreign_stack_ends_at_its_guard_page() {
        const HALF: usize = 1 << 16;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: maps fresh memory, and makes its first half readable.
        let start = unsafe {
            let start = libc::mmap(ptr::null_mut(), 2 * HALF, libc::PROT_NONE, flags, -1, 0);
            assert_eq!(libc::mprotect(start, HALF, libc::PROT_READ), 0);
            start as u64
        };
        let mut memory = StackMemory::new(Local::get(), start);
        assert_eq!(memory.read(start + HALF as u64 - 8), Ok(0));
        assert_eq!(memory.read(start + HALF as u64), Err(()));

        let on_own_stack = std::hint::black_box(7_u64);
        assert_eq!(memory.read(ptr::from_ref(&on_own_stack) as u64), Ok(7));
        assert_eq!(memory.read(start), Err(()));
    }
}
