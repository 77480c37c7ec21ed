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
/// How much of a stack of the program's own making is read.
const MAX_FOREIGN: u64 = 8 << 20;

pub struct StackMemory {
    sp: u64,
    /// From `sp` to here, all is readable.
    end: u64,
    /// How far `end` may be moved by probing.
    limit: u64,
}

impl StackMemory {
    #[inline]
    pub fn new(local: &Local, sp: u64) -> Self {
        let [low, high] = &local.stack;
        if sp < low.get() || high.get() == 0 {
            explore(local, sp);
        }
        if (low.get()..high.get()).contains(&sp) {
            Self {
                sp,
                end: high.get(),
                limit: high.get(),
            }
        } else {
            Self {
                sp,
                end: sp - sp % PAGE,
                limit: sp.saturating_add(MAX_FOREIGN),
            }
        }
    }

    #[inline(always)]
    pub fn read(&mut self, address: u64) -> Result<u64, ()> {
        if address < self.sp
            || !address.is_multiple_of(8)
            || address >= self.end && !self.reach(address)
        {
            return Err(());
        }
        // SAFETY: the word is aligned, and in readable memory of the stack that this thread is on.
        Ok(unsafe { arch::load(address) })
    }

    #[cold]
    fn reach(&mut self, address: u64) -> bool {
        while self.end <= address && address < self.limit && is_readable(self.end) {
            self.end += PAGE;
        }
        address < self.end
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
        for outside in [0, address - 8, address + 1, address + MAX_OWN, u64::MAX - 7] {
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
    }
}
