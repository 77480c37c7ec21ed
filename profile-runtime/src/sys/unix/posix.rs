//! What every Unix does alike. All but [`at_thread_exit`] and [`host_name`] may run in a signal
//! handler.

use std::ffi::{CStr, c_void};
use std::time::Duration;
use std::{io, mem, ptr};

#[cfg(target_os = "linux")]
use libc::__errno_location as errno;
#[cfg(target_os = "macos")]
use libc::__error as errno;

/// Puts `errno` back as it was when dropped, so that the program never sees ours.
pub struct KeepErrno(*mut libc::c_int, libc::c_int);

#[inline]
pub fn keep_errno() -> KeepErrno {
    // SAFETY: libc returns the calling thread's own `errno`, which lives as long as the thread.
    unsafe { KeepErrno(errno(), *errno()) }
}

impl Drop for KeepErrno {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: as above; the raw pointer keeps the guard on its thread.
        unsafe { *self.0 = self.1 };
    }
}

pub fn read_clock(clock: libc::clockid_t) -> Option<u64> {
    let mut time = timespec(Duration::ZERO);
    // SAFETY: the pointer is to a live `timespec`.
    let read = unsafe { libc::clock_gettime(clock, &mut time) } == 0;
    read.then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

pub fn timespec(duration: Duration) -> libc::timespec {
    libc::timespec {
        tv_sec: duration.as_secs() as _,
        tv_nsec: duration.subsec_nanos().into(),
    }
}

/// `CLOCK_MONOTONIC`, the time base of everything that leaves the collectors.
pub fn now_ns() -> u64 {
    read_clock(libc::CLOCK_MONOTONIC).unwrap_or(0)
}

pub fn process_cpu_ns() -> u64 {
    read_clock(libc::CLOCK_PROCESS_CPUTIME_ID).unwrap_or(0)
}

/// Runs `work` with every signal blocked but those of a fault, by which Rust reports an overflow.
pub fn without_signals<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: a zeroed set is a valid one, and each pointer is to a live set.
    let before = unsafe {
        let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::sigdelset(&mut all, libc::SIGSEGV);
        libc::sigdelset(&mut all, libc::SIGBUS);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before);
        before
    };
    let result = work();
    before_unblocking(&before);
    // SAFETY: the pointer is to a live set.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut()) };
    result
}

/// Call this before going back to `mask`. For a termination that came while this thread blocked it,
/// the kernel has woken another thread. That one gets a moment to take it: if this thread did, the
/// other's system call would fail with `EINTR`, and it would run on.
pub fn before_unblocking(mask: &libc::sigset_t) {
    // SAFETY: a zeroed set is a valid one, and each pointer is to a live set.
    let is_pending = || unsafe {
        let mut pending = mem::zeroed();
        libc::sigpending(&mut pending);
        [libc::SIGINT, libc::SIGTERM, libc::SIGHUP]
            .into_iter()
            .any(|it| libc::sigismember(&pending, it) > libc::sigismember(mask, it))
    };
    for _ in (0..100).take_while(|_| is_pending()) {
        let _errno = keep_errno();
        nap(Duration::from_micros(200));
    }
}

/// Whether the thread has the mask of [`without_signals`]. Only a full mask holds `SIGTRAP`.
pub fn is_without_signals() -> bool {
    // SAFETY: a zeroed set is a valid one, and without a new set the call only reads.
    unsafe {
        let mut mask = mem::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut mask);
        libc::sigismember(&mask, libc::SIGTRAP) == 1
    }
}

/// Runs `work` with any `pthread_cancel` held back. Acting on it in a `close` or a sleep of ours
/// would end the thread where the program has no cancellation point, with our locks held.
pub fn without_cancellation<R>(work: impl FnOnce() -> R) -> R {
    unsafe extern "C" {
        fn pthread_setcancelstate(state: libc::c_int, before: *mut libc::c_int) -> libc::c_int;
    }
    const DISABLE: libc::c_int = if cfg!(target_vendor = "apple") { 0 } else { 1 };
    let mut before = 0;
    // SAFETY: the state is a valid one, and the pointer is to a live number.
    unsafe { pthread_setcancelstate(DISABLE, &mut before) };
    let result = work();
    // SAFETY: as above.
    unsafe { pthread_setcancelstate(before, &mut before) };
    result
}

/// A sleep that may be taken on one of the program's threads.
pub fn nap(length: Duration) {
    without_cancellation(|| std::thread::sleep(length));
}

/// Waits for a thread of ours to end. Not for a signal handler.
pub fn join(thread: std::thread::JoinHandle<()>) {
    // Its last steps take locks of libc's, which a stopped thread may hold.
    if crate::sys::ending::is_under_way() {
        mem::forget(thread)
    } else {
        _ = thread.join()
    }
}

/// Fails if no memory can be mapped. A new thread of std's aborts the process when it finds that out.
pub fn check_room_for_thread() -> io::Result<()> {
    const BYTES: usize = 1 << 16;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: maps fresh memory, and touches only that.
    unsafe {
        let start = libc::mmap(ptr::null_mut(), BYTES, libc::PROT_WRITE, flags, -1, 0);
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let guarded = libc::mprotect(start, 1, libc::PROT_NONE) == 0;
        let result = guarded.then_some(()).ok_or_else(io::Error::last_os_error);
        libc::munmap(start, BYTES);
        result
    }
}

/// Has the calling thread call `exiting` as it ends. Every caller passes the same function.
#[cfg(target_os = "linux")]
pub fn at_thread_exit(exiting: extern "C" fn(*mut c_void)) {
    static KEY: std::sync::OnceLock<Option<libc::pthread_key_t>> = std::sync::OnceLock::new();
    let key = KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: the pointer is to a live key, and the destructor's code stays loaded.
        (unsafe { libc::pthread_key_create(&mut key, Some(exiting)) } == 0).then_some(key)
    });
    if let Some(key) = *key {
        // SAFETY: the key exists, and the value is never read: it only has to be non-null.
        unsafe { libc::pthread_setspecific(key, ptr::dangling()) };
    }
}

pub fn host_name() -> Option<String> {
    let mut name = [0u8; 256];
    // SAFETY: libc writes no more than it is told that there is room for.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    let name = CStr::from_bytes_until_nul(&name).ok()?;
    (!name.is_empty()).then(|| name.to_string_lossy().into_owned())
}

/// Keeps the library that holds `address` from ever being unloaded.
#[cfg(portable)]
pub fn pin_module(address: *const c_void) {
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    // SAFETY: all zeros is a valid `Dl_info`. The library is loaded, so none of its code runs.
    unsafe {
        let mut module: libc::Dl_info = mem::zeroed();
        if libc::dladdr(address, &mut module) != 0 {
            libc::dlopen(module.dli_fname, flags);
        }
    }
}
