//! Linux's threads, clocks and memory. What reads no file may run in a signal handler.

use std::mem::zeroed;
use std::ptr;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

pub use crate::sys::unix::posix::*;

/// The calling thread's.
#[inline]
pub fn thread_id() -> u32 {
    // SAFETY: `gettid` takes no arguments and can't fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

pub fn is_main_thread(tid: u32) -> bool {
    tid == std::process::id()
}

/// The calling thread's, padded with zeros.
pub fn thread_name() -> [u8; 16] {
    let mut name = [0; 16];
    // SAFETY: the kernel writes at most 16 bytes.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    name
}

/// The kernel's encoding of a thread's CPU clock. Thread 0 is the caller.
pub fn thread_cpu_clock(tid: u32) -> libc::clockid_t {
    !(tid as i32) << 3 | 6
}

/// `None` once the thread has exited. Thread 0 is the caller.
pub fn thread_cpu_ns(tid: u32) -> Option<u64> {
    read_clock(thread_cpu_clock(tid))
}

/// The caller's time in user mode. It moves only on a kernel tick that finds the thread there.
pub fn user_ticks_ns() -> u64 {
    read_clock(!0 << 3 | 5).unwrap_or(0)
}

/// The time between kernel ticks, which is the most often that a CPU timer fires.
pub fn kernel_tick() -> Duration {
    let mut time = timespec(Duration::ZERO);
    // SAFETY: the pointer is to a live `timespec`.
    unsafe { libc::clock_getres(libc::CLOCK_MONOTONIC_COARSE, &mut time) };
    Duration::from_nanos(time.tv_nsec as u64)
}

/// Wakes the thread that is in [`wait_while_zero`].
pub fn wake(word: &AtomicU32) {
    let _errno = keep_errno();
    futex(
        word,
        libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG,
        1,
        ptr::null(),
    );
}

/// May return early.
pub fn wait_while_zero(word: &AtomicU32, timeout: Duration) {
    futex(
        word,
        libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG,
        0,
        &timespec(timeout),
    );
}

/// Ends the calling thread, and runs none of its destructors.
pub fn exit_thread() {
    // SAFETY: nothing that the thread has lent out is freed, as its stack stays mapped.
    unsafe { libc::syscall(libc::SYS_exit, 0) };
}

fn futex(word: &AtomicU32, operation: i32, value: u32, timeout: *const libc::timespec) {
    // The loader fills this in as data, and hooks rewrite only the slots of imports.
    static UNHOOKED: unsafe extern "C" fn(libc::c_long, ...) -> libc::c_long = libc::syscall;
    // SAFETY: the word is a live `u32`, and the timeout is null or live. The volatile read keeps
    // the compiler from calling the import.
    unsafe {
        ptr::read_volatile(&UNHOOKED)(libc::SYS_futex, word.as_ptr(), operation, value, timeout)
    };
}

/// Takes one of these blocked signals, if any is pending.
pub fn discard_pending(signals: &libc::sigset_t) {
    // SAFETY: a zeroed timeout is valid, and both pointers are to live values.
    unsafe { libc::sigtimedwait(signals, ptr::null_mut(), &zeroed()) };
}

/// Whether the process is setuid or has file capabilities, so its environment is not to be trusted.
pub fn is_privileged() -> bool {
    // SAFETY: `getauxval` has no preconditions.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

pub fn page_size() -> u64 {
    // SAFETY: `getauxval` takes any key.
    unsafe { libc::getauxval(libc::AT_PAGESZ) }
}

/// Where a module's code is in its file.
///
/// # Safety
/// `header` is the start of a module that stays loaded.
#[cfg(portable)]
pub unsafe fn file_offset(header: u64, code: u64) -> u64 {
    // SAFETY: an ELF module begins with its header, and its program headers are mapped with that.
    let segments: &[libc::Elf64_Phdr] = unsafe {
        let elf = &*(header as *const libc::Elf64_Ehdr);
        std::slice::from_raw_parts((header + elf.e_phoff) as _, elf.e_phnum.into())
    };
    let loaded = || segments.iter().filter(|it| it.p_type == libc::PT_LOAD);
    let own = code - header + loaded().next().map_or(0, |it| it.p_vaddr);
    loaded()
        .find(|it| it.p_vaddr == own)
        .map_or(0, |it| it.p_offset)
}
