//! A short-lived thread that works in the place of one that waits for it.
//!
//! libc is not told of it, so a single-threaded program keeps its cheap `malloc`. It borrows the
//! thread-locals of the thread that started it, which is why that one must do nothing but wait.
//! Starting it takes only system calls, so a signal handler may.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use super::spare_stack::{LARGE, SpareStack};
use super::{arch, os, tasks};

/// The stand-in's id, which the kernel sets as it starts and clears as it ends.
static TID: AtomicU32 = AtomicU32::new(0);

/// Whether this system can have one. The C libraries other than glibc refuse the call.
pub const IS_POSSIBLE: bool = cfg!(target_env = "gnu");

/// Whether the calling thread is the stand-in.
pub fn is_caller() -> bool {
    TID.load(SeqCst) != 0 && TID.load(SeqCst) == os::thread_id()
}

/// Has `work` done, calling `keeps_waiting` with the stand-in's id now and then. There is one
/// caller at a time, and its signals are blocked.
///
/// `None` if no thread can be started. `Some(false)` if `keeps_waiting` gave up, and the stand-in
/// was ended wherever it was.
pub fn run(work: fn(), keeps_waiting: &mut dyn FnMut(u32) -> bool) -> Option<bool> {
    extern "C" fn start(work: *mut c_void) -> c_int {
        tasks::set_interruptible(true);
        // SAFETY: this is the function passed below.
        unsafe { std::mem::transmute::<*mut c_void, fn()>(work)() };
        0
    }
    extern "C" fn end(_: c_int) {
        os::exit_thread();
    }
    const THREAD: c_int = libc::CLONE_VM
        | libc::CLONE_FS
        | libc::CLONE_FILES
        | libc::CLONE_SIGHAND
        | libc::CLONE_THREAD
        | libc::CLONE_SYSVSEM;
    let flags = THREAD | libc::CLONE_PARENT_SETTID | libc::CLONE_CHILD_CLEARTID;
    let (stack, word) = (SpareStack::of_size(LARGE)?, TID.as_ptr());
    // SAFETY: the stack outlives the thread, and this one leaves the thread-locals to it meanwhile.
    let tid = unsafe {
        libc::clone(
            start,
            stack.top().cast(),
            flags,
            work as *mut _,
            word,
            0usize,
            word,
        )
    };
    let tid = u32::try_from(tid).ok()?;
    while TID.load(SeqCst) != 0 {
        wait_for_exit(tid, Duration::from_millis(10));
        if TID.load(SeqCst) != 0 && !keeps_waiting(tid) {
            tasks::interrupt(end, |send| send(tid));
            wait_for_exit(tid, Duration::from_millis(100));
            std::mem::forget(stack);
            return Some(false);
        }
    }
    // The kernel lists it for a moment longer, and `unshare` would count it.
    for _ in (0..100_000).take_while(|_| os::thread_cpu_ns(tid).is_some()) {
        std::thread::yield_now();
    }
    Some(true)
}

/// May return early. It goes past libc, as the stand-in is using this thread's `errno`.
fn wait_for_exit(tid: u32, timeout: Duration) {
    let timeout = os::timespec(timeout);
    let (word, timeout) = (TID.as_ptr() as usize, &raw const timeout as usize);
    let arguments = [word, libc::FUTEX_WAIT as usize, tid as usize, timeout];
    // SAFETY: the kernel only reads the word and the timeout, which are live.
    unsafe { arch::system_call(libc::SYS_futex, arguments) };
}
