//! A handler in front of that of `pprof`, which learns whose sample it is.
//!
//! It never allocates, locks or panics. On macOS a thread's first use of thread-locals allocates,
//! so it uses them only where a pthread key says that they exist.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::*};
use std::{mem, ptr};

use super::tag;
use crate::capture::event::Context;
use crate::capture::local::{Local, ThreadName};
use crate::capture::{in_forked_child, keep_errno, os, queue, record};

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// The values of [`KEY`].
const UNKNOWN: usize = 0;
const HAS_LOCALS: usize = 1;
const OURS: usize = 2;

static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
/// The handler of `pprof`. Set before ours is installed.
static THEIRS: AtomicUsize = AtomicUsize::new(0);

fn set_key(value: usize) {
    let key = KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: the pointer is to a live key.
        (unsafe { libc::pthread_key_create(&mut key, None) } == 0).then_some(key)
    });
    if let Some(key) = *key {
        // SAFETY: the key exists, and its value is only a number.
        unsafe { libc::pthread_setspecific(key, ptr::without_provenance(value)) };
    }
}

fn key() -> usize {
    // SAFETY: the key exists.
    let read = |key| unsafe { libc::pthread_getspecific(key) }.addr();
    KEY.get().and_then(|it| it.map(read)).unwrap_or(UNKNOWN)
}

/// Called on a thread that has used our thread-locals. One of ours takes the signals for its own
/// CPU time, which would otherwise be charged to a thread of the program's.
pub fn thread_is_known(is_ours: bool) {
    if is_ours {
        set_key(OURS);
        // SAFETY: a zeroed set is a valid empty one, and the pointers are to it or null.
        unsafe {
            let mut set = mem::zeroed();
            libc::sigaddset(&mut set, libc::SIGPROF);
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
        }
    } else if key() == UNKNOWN {
        set_key(HAS_LOCALS);
    }
}

pub fn thread_exits(_local: &Local) {
    set_key(UNKNOWN);
}

fn current() -> libc::sigaction {
    // SAFETY: all zeros is a valid action, and without a new action the call only reads.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(libc::SIGPROF, ptr::null(), &mut action);
        action
    }
}

/// Whether the signal has a handler of the program's.
pub fn is_taken() -> bool {
    let ours = [handle as *const () as usize, THEIRS.load(Acquire)];
    let handler = current().sa_sigaction;
    ![libc::SIG_DFL, libc::SIG_IGN].contains(&handler) && !ours.contains(&handler)
}

/// Runs `stop`, in which `pprof` has the signal ignored even if the handler is now the program's.
pub fn keeping_programs_handler(stop: impl FnOnce()) {
    let programs = is_taken().then(current);
    stop();
    if let Some(action) = programs {
        // SAFETY: this puts back what the program installed.
        unsafe { libc::sigaction(libc::SIGPROF, &action, ptr::null_mut()) };
    }
}

/// Follows the start of `pprof`, which removes our handler again when it stops.
pub fn go_first() {
    let mut action = current();
    if action.sa_flags & libc::SA_SIGINFO != 0 {
        THEIRS.store(action.sa_sigaction, Release);
        action.sa_sigaction = handle as *const () as usize;
        // SAFETY: the action is live, and its handler has the signature of `SA_SIGINFO`.
        unsafe { libc::sigaction(libc::SIGPROF, &action, ptr::null_mut()) };
    }
}

/// `None` while the thread works for the profiler, whose CPU time is measured apart.
fn context() -> Option<Context> {
    match key() {
        OURS => None,
        HAS_LOCALS if Local::get().does_own_work() => None,
        HAS_LOCALS => Some(Context::current(Local::get())),
        _ => {
            let tid = os::thread_id();
            Some(Context::new(tid, ThreadName::current(tid), &record::NONE))
        }
    }
}

unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, saved: *mut c_void) {
    // Being dropped last, it also keeps this function's frame on the stack.
    let _errno = keep_errno();
    let Some(context) = context().filter(|_| !in_forked_child()) else {
        return;
    };
    let Some(number) = tag::number_of(&context) else {
        queue::LOST.fetch_add(1, Relaxed);
        return;
    };
    // SAFETY: that is the address of a handler, and these are the arguments meant for it.
    let mut sample = || unsafe {
        mem::transmute::<usize, Handler>(THEIRS.load(Acquire))(signal, info, saved);
    };
    tag::call_under(number, &mut sample);
}
