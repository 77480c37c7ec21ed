//! The sampling signal's handler.
//!
//! It may read clocks, unwind and write to the queue. It never allocates, locks or panics, and it
//! leaves `errno` as it was.

use std::ffi::{c_int, c_void};
use std::mem;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::*;

use super::PERIOD_NS;
use crate::capture::event::{self, Engine, What};
use crate::capture::queue;
use crate::capture::unwind::{self, Walk};
use crate::sys::os::{self, keep_errno};
use crate::sys::{clock, in_forked_child};
use crate::thread_state::local::Local;

pub use crate::capture::dispositions::SAMPLE as SIGNAL;
use crate::capture::{chores, dispositions};
use crate::sys::loader;
use crate::thread_state::worker;

/// The `si_code`s of signals from a file descriptor, `POLL_IN` to `POLL_HUP`.
const FROM_PERF: std::ops::RangeInclusive<c_int> = 1..=6;

/// Code in which no lock of the loader's is held.
static OWN_CODE: OnceLock<std::ops::Range<u64>> = OnceLock::new();

/// What one of our timers is for.
#[derive(Clone, Copy)]
pub enum Purpose {
    Samples,
    /// Only samples in the kernel, as the thread's perf event takes those in user mode.
    KernelSamples,
    /// Only to let a single-threaded program's background work be done.
    Chores,
}

/// Tells our timers' signals from any others.
pub fn cookie(purpose: Purpose) -> usize {
    (&raw const OWN_CODE).addr() + purpose as usize
}

/// False if the program has put a handler of its own in the place of ours, where no hook saw it.
pub fn is_still_ours() -> bool {
    dispositions::is_ours(SIGNAL)
}

/// The handler is never removed, so that no signal in flight reaches the program's.
pub fn install() {
    OWN_CODE.get_or_init(loader::own_range);
    dispositions::take(
        SIGNAL,
        handle as *const () as usize,
        libc::SA_SIGINFO | libc::SA_ONSTACK,
    );
}

/// `None` if the signal is not ours, and `Some(None)` if it is ours but asks for no sample.
fn engine_of(info: &libc::siginfo_t) -> Option<Option<Engine>> {
    // SAFETY: the value is plain data whatever the sender.
    match (info.si_code, unsafe { info.si_value() }.sival_ptr.addr()) {
        (libc::SI_TIMER, value) if value == cookie(Purpose::Samples) => Some(Some(Engine::Timer)),
        (libc::SI_TIMER, value) if value == cookie(Purpose::KernelSamples) => {
            Some(Some(Engine::KernelTick))
        }
        (libc::SI_TIMER, value) if value == cookie(Purpose::Chores) => Some(None),
        (code, _) => FROM_PERF.contains(&code).then_some(Some(Engine::Perf)),
    }
}

pub fn is_our_signal(info: &libc::siginfo_t) -> bool {
    engine_of(info).is_some()
}

unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a live `siginfo_t`.
    let Some(engine) = unsafe { info.as_ref() }.and_then(engine_of) else {
        // SAFETY: these are the handler's own arguments.
        return unsafe { pass_on(signal, info, context) };
    };
    // SAFETY: the kernel passes the interrupted context.
    if let Some(context) = unsafe { context.cast::<libc::ucontext_t>().as_ref() } {
        let _errno = keep_errno();
        if let Some(engine) = engine {
            // SAFETY: as above. A timer's count of overruns lies where other signals have a user's id.
            sample(engine, unsafe { (*info).si_uid() }.into(), context);
        }
        if worker::is_chore_due() && !Local::get().does_own_work() {
            let pc = crate::sys::arch::Registers::interrupted(context).pc;
            let is_elsewhere = !OWN_CODE.get().is_some_and(|it| it.contains(&pc));
            crate::sys::spare_stack::run_in_handler(&mut || chores::run_after_sample(is_elsewhere));
        }
        if !worker::is_single_threaded() {
            os::before_unblocking(&context.uc_sigmask);
        }
    }
}

/// # Safety
/// The arguments are those that the kernel gave a handler.
unsafe fn pass_on(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    // A handler that found ours in place may pass the signal back to it.
    let local = Local::get();
    if let Some(handler) = dispositions::programs_handler(signal)
        && local.passing_on.replace(1) == 0
    {
        // SAFETY: the handler takes these arguments or only the first, and the kernel itself passes
        // all three to both kinds.
        unsafe { mem::transmute::<usize, Handler>(handler)(signal, info, context) };
        local.passing_on.set(0);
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
