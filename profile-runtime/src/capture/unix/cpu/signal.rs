//! The sampling signal's handler, which takes the place of that of `pprof`.
//!
//! It never allocates, locks or panics. On macOS a thread's first use of thread-locals allocates,
//! so it uses them only where a pthread key says that they exist.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicU64, Ordering::*};
use std::{mem, ptr};

use super::unwinder;
use crate::capture::event::{Context, Engine, Event, What};
use crate::capture::queue;
use crate::sys::os::{self, keep_errno};
use crate::sys::{clock, in_forked_child};
use crate::thread_state::local::{Local, ThreadName};
use crate::thread_state::record;

use crate::sys::thread_key::{HAS_LOCALS, OURS, UNKNOWN, key, set_key};

/// The time between samples.
pub static PERIOD_NS: AtomicU64 = AtomicU64::new(0);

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
    let not_the_programs = [libc::SIG_DFL, libc::SIG_IGN, handle as *const () as usize];
    !not_the_programs.contains(&current().sa_sigaction)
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
pub fn install() {
    let mut action = current();
    action.sa_sigaction = handle as *const () as usize;
    action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
    // SAFETY: the action is live, and its handler has the signature of `SA_SIGINFO`.
    unsafe {
        // A handler of the program's that never returns would keep the unwinder for ever.
        libc::sigfillset(&mut action.sa_mask);
        libc::sigaction(libc::SIGPROF, &action, ptr::null_mut());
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

unsafe extern "C" fn handle(_: c_int, _: *mut libc::siginfo_t, saved: *mut c_void) {
    let _errno = keep_errno();
    // SAFETY: the kernel passes the interrupted context.
    let saved = unsafe { saved.cast::<libc::ucontext_t>().as_ref() };
    let Some((saved, context)) = saved.filter(|_| !in_forked_child()).zip(context()) else {
        return;
    };
    let what = What::Cpu {
        cpu_ns: 0,
        period_ns: PERIOD_NS.load(Relaxed),
        engine: Engine::Counted,
    };
    let ticks = clock::ticks();
    if unwinder::with_stack(saved, |walk| {
        Event {
            what,
            ticks,
            context,
            walk,
        }
        .send()
    })
    .is_none()
    {
        queue::LOST.fetch_add(1, Relaxed);
    }
}
