//! The threads, clocks and memory of macOS. All but [`at_thread_exit`] may run in a signal handler.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem::zeroed;
use std::ptr;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

pub use crate::sys::unix::posix::*;

// In libSystem, where std and libc++ find them too.
unsafe extern "C" {
    fn _tlv_atexit(destructor: extern "C" fn(*mut c_void), argument: *mut c_void);
    fn __ulock_wait(operation: u32, word: *mut u32, value: u64, microseconds: u32) -> c_int;
    fn __ulock_wake(operation: u32, word: *mut u32, value: u64) -> c_int;
}

const COMPARE_AND_WAIT: u32 = 1;

/// The calling thread's Mach port.
pub fn thread_id() -> u32 {
    // SAFETY: the thread is live.
    unsafe { libc::pthread_mach_thread_np(libc::pthread_self()) }
}

/// Only the calling thread can be recognized.
pub fn is_main_thread(tid: u32) -> bool {
    // SAFETY: the call has no preconditions.
    tid == thread_id() && unsafe { libc::pthread_main_np() } != 0
}

/// The calling thread's, padded with zeros.
pub fn thread_name() -> [u8; 16] {
    let mut name = [0; 16];
    // SAFETY: libc writes no more than it is told that there is room for.
    unsafe { libc::pthread_getname_np(libc::pthread_self(), name.as_mut_ptr().cast(), name.len()) };
    name
}

/// `None` once the thread has exited. Thread 0 is the caller.
pub fn thread_cpu_ns(tid: u32) -> Option<u64> {
    let port = if tid == 0 { thread_id() } else { tid };
    let mut words = libc::THREAD_BASIC_INFO_COUNT;
    // SAFETY: all zeros is a valid value, and it is as large as `words` says.
    let info = unsafe {
        let mut info: libc::thread_basic_info = zeroed();
        let flavor = libc::THREAD_BASIC_INFO as _;
        (libc::thread_info(port, flavor, (&raw mut info).cast(), &mut words) == 0).then_some(info)
    }?;
    let ns =
        |it: libc::time_value_t| it.seconds as u64 * 1_000_000_000 + it.microseconds as u64 * 1000;
    Some(ns(info.user_time) + ns(info.system_time))
}

/// Has the calling thread call `exiting` as it ends. A pthread key's destructor would come after
/// the thread-locals are freed.
pub fn at_thread_exit(exiting: extern "C" fn(*mut c_void)) {
    thread_local!(static ASKED: Cell<bool> = const { Cell::new(false) });
    extern "C" fn call(exiting: *mut c_void) {
        // SAFETY: the argument is the function passed below.
        let exiting: extern "C" fn(*mut c_void) = unsafe { std::mem::transmute(exiting) };
        exiting(ptr::null_mut());
        // A later destructor of the program's may use us, and ask again.
        ASKED.set(false);
    }
    if !ASKED.replace(true) {
        // SAFETY: the code of both functions stays loaded.
        unsafe { _tlv_atexit(call, exiting as *mut c_void) };
    }
}

/// Wakes the thread that is in [`wait_while_zero`].
pub fn wake(word: &AtomicU32) {
    let _errno = keep_errno();
    // SAFETY: the word is a live `u32`.
    unsafe { __ulock_wake(COMPARE_AND_WAIT, word.as_ptr(), 0) };
}

/// May return early.
pub fn wait_while_zero(word: &AtomicU32, timeout: Duration) {
    // 0 would mean for ever.
    let microseconds = timeout.as_micros().clamp(1, u32::MAX.into()) as u32;
    // SAFETY: the word is a live `u32`.
    unsafe { __ulock_wait(COMPARE_AND_WAIT, word.as_ptr(), 0, microseconds) };
}

/// Ends the calling thread.
pub fn exit_thread() {
    // SAFETY: macOS ends a thread without unwinding it.
    unsafe { libc::pthread_exit(ptr::null_mut()) }
}

/// Takes one of these blocked signals, if any is pending.
pub fn discard_pending(signals: &libc::sigset_t) {
    let mut pending = 0;
    // SAFETY: each pointer is to a live value, and `sigwait` returns at once for a pending signal.
    unsafe {
        if libc::sigpending(&mut pending) == 0 && pending & signals != 0 {
            libc::sigwait(signals, &mut 0);
        }
    }
}

/// Whether the process is setuid, so its environment is not to be trusted.
pub fn is_privileged() -> bool {
    // SAFETY: the call has no preconditions.
    unsafe { libc::issetugid() != 0 }
}

/// The process's resident memory.
pub fn rss_bytes() -> Option<u64> {
    let (pid, size) = (
        std::process::id() as c_int,
        size_of::<libc::proc_taskinfo>() as c_int,
    );
    // SAFETY: all zeros is a valid value, and it is as large as `size` says.
    unsafe {
        let mut info: libc::proc_taskinfo = zeroed();
        let read = libc::proc_pidinfo(pid, libc::PROC_PIDTASKINFO, 0, (&raw mut info).cast(), size);
        (read == size).then_some(info.pti_resident_size)
    }
}

/// Where a module's code is in its file. In Mach-O it begins with the header.
///
/// # Safety
/// None here.
pub unsafe fn file_offset(header: u64, code: u64) -> u64 {
    code.wrapping_sub(header)
}
