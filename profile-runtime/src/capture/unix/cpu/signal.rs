//! A handler in front of that of `pprof`, which learns whose sample it is.
//!
//! It never allocates, locks or panics. On macOS a thread's first use of thread-locals allocates,
//! so it uses them only where a pthread key says that they exist.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::*};
use std::{mem, ptr};

use super::tag;
use crate::capture::event::Context;
use crate::capture::queue;
use crate::sys::in_forked_child;
use crate::sys::os::{self, keep_errno};
use crate::thread_state::local::{Local, ThreadName};
use crate::thread_state::record;

use crate::sys::thread_key::{HAS_LOCALS, OURS, UNKNOWN, key, set_key};

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// The handler of `pprof`. Set before ours is installed.
static THEIRS: AtomicUsize = AtomicUsize::new(0);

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
