//! The sampling signal's handler.
//!
//! It may read clocks, unwind and write to the queue. It never allocates, locks or panics, and it
//! leaves `errno` as it was.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering::*};
use std::{io, mem, ptr};

use super::PERIOD_NS;
use crate::capture::event::{self, Engine, What};
use crate::capture::queue;
use crate::capture::unwind::{self, Walk};
use crate::sys::os::{self, keep_errno};
use crate::sys::{clock, in_forked_child};
use crate::thread_state::local::Local;

/// Unlike `SIGPROF` it is ignored by default, so a late one can't kill, and a program's own
/// profiler keeps its signal.
pub const SIGNAL: c_int = libc::SIGURG;

/// The `si_code`s of signals from a file descriptor, `POLL_IN` to `POLL_HUP`.
const FROM_PERF: std::ops::RangeInclusive<c_int> = 1..=6;

/// The program's own action for the signal. Null, or leaked.
static PREVIOUS: AtomicPtr<libc::sigaction> = AtomicPtr::new(ptr::null_mut());

/// Tells our timers' signals from any others, and whether their thread has a perf event too.
pub fn cookie(beside_perf: bool) -> usize {
    (&raw const PREVIOUS).addr() + usize::from(beside_perf)
}

fn current() -> libc::sigaction {
    // SAFETY: all zeros is a valid action, and without a new action the call only reads.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(SIGNAL, ptr::null(), &mut action);
        action
    }
}

/// False if the program has put a handler of its own in the place of ours.
pub fn is_still_ours() -> bool {
    current().sa_sigaction == handle as *const () as usize
}

/// The handler is never removed, so that no signal in flight reaches the program's.
pub fn install() -> io::Result<()> {
    if is_still_ours() {
        return Ok(());
    }
    let previous = current();
    // A handler that replaced ours may pass signals on to ours, which must not pass them back.
    if has_handler(&previous) && !PREVIOUS.load(Acquire).is_null() {
        return Err(io::Error::other("the program has taken SIGURG for itself"));
    }
    PREVIOUS.store(Box::into_raw(Box::new(previous)), Release);
    let mut ours = previous;
    ours.sa_sigaction = handle as *const () as usize;
    ours.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK;
    // SAFETY: the pointers are to a live action, whose handler has the signature of `SA_SIGINFO`.
    let failed = unsafe {
        // Once we are on the spare stack, another handler would overwrite our signal frame.
        // `sigfillset` leaves out the signal of `pthread_cancel`, which would unwind through us and
        // abort. All ones is a valid set.
        ptr::write_bytes(&raw mut ours.sa_mask, 0xff, 1);
        libc::sigaction(SIGNAL, &ours, ptr::null_mut()) != 0
    };
    if failed {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

fn has_handler(action: &libc::sigaction) -> bool {
    ![libc::SIG_DFL, libc::SIG_IGN].contains(&action.sa_sigaction)
}

unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a live `siginfo_t`. Its value is plain data whatever the sender.
    let sender = unsafe {
        info.as_ref()
            .map(|it| (it.si_code, it.si_value().sival_ptr.addr()))
    };
    let engine = match sender {
        Some((libc::SI_TIMER, value)) if value == cookie(false) => Engine::Timer,
        Some((libc::SI_TIMER, value)) if value == cookie(true) => Engine::KernelTick,
        Some((code, _)) if FROM_PERF.contains(&code) => Engine::Perf,
        // SAFETY: these are the handler's own arguments.
        _ => return unsafe { pass_on(signal, info, context) },
    };
    // SAFETY: the kernel passes the interrupted context.
    if let Some(context) = unsafe { context.cast::<libc::ucontext_t>().as_ref() } {
        let _errno = keep_errno();
        // SAFETY: as above. A timer's count of overruns lies where other signals have a user's id.
        let overruns = unsafe { (*info).si_uid() };
        sample(engine, overruns.into(), context);
    }
}

/// # Safety
/// The arguments are those that the kernel gave a handler.
unsafe fn pass_on(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    // SAFETY: the action is leaked. Its handler takes these arguments or only the first, and the
    // kernel itself passes all three to both kinds.
    unsafe {
        if let Some(previous) = PREVIOUS.load(Acquire).as_ref().filter(|it| has_handler(it)) {
            mem::transmute::<usize, Handler>(previous.sa_sigaction)(signal, info, context);
        }
    }
}

fn sample(engine: Engine, overruns: u64, interrupted: &libc::ucontext_t) {
    let period_ns = PERIOD_NS.load(Relaxed);
    if period_ns == 0 || in_forked_child() {
        return;
    }
    let local = Local::get();
    if engine == Engine::KernelTick {
        let user_ns = os::user_ticks_ns();
        let in_user_mode = local.cpu.user_ns.replace(user_ns) != user_ns;
        if local.cpu.newborn.replace(0) == 0 && in_user_mode {
            return;
        }
    }
    // Before an unwind context is taken: reading the clock is where a busy machine preempts the thread.
    let expiries = (engine == Engine::Timer).then_some(overruns + 1);
    let what = What::Cpu {
        cpu_ns: local.cpu.cpu_ns(expiries),
        period_ns,
        engine,
    };
    // All else is done on the spare stack. Rust gives a thread's handlers only 8 KiB, of which
    // the kernel takes half.
    let send = |walk: Walk<'_>| event::send(local, what, clock::ticks(), walk);
    if unwind::interrupted(local, interrupted, send).is_none() {
        queue::LOST.fetch_add(1, Relaxed);
        crate::capture::backpressure::DRAIN.notify();
    }
}
