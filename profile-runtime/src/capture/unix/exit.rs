//! Learns that the process is ending, or that a signal asks for the files, and wakes the writer.
//!
//! The handlers here may only use atomics, constant thread-locals and system calls. They never
//! write a file: the thread that they interrupt may hold any lock, the allocator's included.

use std::mem::zeroed;
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64};
use std::time::Duration;

use libc::{SIG_DFL, SIGABRT, SIGINT, SIGTERM, c_int, sighandler_t};
use profiled_spec::Signal;

use crate::sys::clock::now_ns;
use crate::sys::in_forked_child;
use crate::sys::notify::{Notify, wait_until};
use crate::sys::os::{self, keep_errno};

/// How long SIGINT or SIGTERM is held back while files are written.
const TERMINATION_DEADLINE: Duration = Duration::from_secs(2);
/// `timeout` and some supervisors send their signal twice. Only a later one means "now".
const ECHO: Duration = Duration::from_millis(300);
/// How long a panic that aborts waits for the files.
const ABORT_DEADLINE: Duration = Duration::from_secs(10);

/// Rung by anyone, waited for by the writer.
pub(crate) static WAKE: Notify = Notify::new();
/// Whether a writer is there to act on the wake.
static ATTENDED: AtomicBool = AtomicBool::new(false);
/// The signal that the process is to die of, or 0. Set once, by a handler.
static FATAL: AtomicI32 = AtomicI32::new(0);
/// When SIGINT or SIGTERM first came.
static FATAL_AT_NS: AtomicU64 = AtomicU64::new(0);
/// Set when the files are written, for the thread that waits to abort.
static WRITTEN: AtomicBool = AtomicBool::new(false);
/// Set by the handler and cleared by the writer, for each [`Signal`].
static FILES_ASKED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];

/// Has `finish` called on `exit`.
pub(crate) fn at_exit(finish: extern "C" fn()) {
    // SAFETY: the function lives as long as the code that registers it.
    unsafe { libc::atexit(finish) };
}

/// `process::exit` goes by [`at_exit`] here.
pub(crate) fn catch_direct_exits() {}

/// Says whether a writer runs. While one does, a panic that aborts waits for it.
///
/// That goes by SIGABRT and not by a panic hook, which the program could replace.
pub(crate) fn attend(attended: bool) {
    ATTENDED.store(attended, SeqCst);
    watch(SIGABRT, on_abort, attended);
}

/// Handles SIGINT and SIGTERM where the program doesn't, or gives them back.
pub(crate) fn watch_termination(wanted: bool) {
    watch(SIGINT, on_termination, wanted);
    watch(SIGTERM, on_termination, wanted);
}

/// Handles `signal` for good, so that a late one can't kill. The error says why it can't.
pub(crate) fn watch_for_files(signal: Signal) -> Result<(), String> {
    let number = match signal {
        Signal::Usr1 => libc::SIGUSR1,
        Signal::Usr2 => libc::SIGUSR2,
    };
    let ours = address(on_files_asked);
    if replace(number, SIG_DFL, ours)
        || replace(number, libc::SIG_IGN, ours)
        || handler(number) == ours
    {
        return Ok(());
    }
    let name = format!("{signal:?}").to_uppercase();
    Err(format!(
        "the program handles SIG{name} itself; use the other one"
    ))
}

/// Whether `signal` has come since the last call.
pub(crate) fn take_files_asked(signal: Signal) -> bool {
    FILES_ASKED[signal as usize].swap(false, SeqCst)
}

/// Whether the process waits only for its files to die.
pub(crate) fn is_dying() -> bool {
    FATAL.load(SeqCst) != 0
}

/// Lets the signal that was held back, if any, take its course.
pub(crate) fn let_die() {
    match FATAL.load(SeqCst) {
        0 => {}
        SIGABRT => WRITTEN.store(true, SeqCst),
        signal => die(signal),
    }
}

type Handler = extern "C" fn(c_int);

/// Returns at once, so that the interrupted thread releases what the writer needs.
extern "C" fn on_termination(signal: c_int) {
    let _errno = keep_errno();
    // signal-hook and tokio call the handler that they replaced.
    if handler(signal) != address(on_termination) {
        return;
    }
    if !ATTENDED.load(SeqCst) || in_forked_child() {
        die(signal);
    }
    match FATAL_AT_NS.compare_exchange(0, now_ns(), SeqCst, SeqCst) {
        Ok(_) => {
            FATAL.store(signal, SeqCst);
            // Bounds the wait, whatever the writer is stuck on.
            os::signal_later(signal, TERMINATION_DEADLINE);
            WAKE.notify();
        }
        Err(first) if now_ns().saturating_sub(first) > ECHO.as_nanos() as u64 => die(signal),
        Err(_) => {}
    }
}

/// Waits, because `abort` ends the process as soon as this returns. Only a panic is waited for:
/// any other abort may come from a corrupt heap.
extern "C" fn on_abort(signal: c_int) {
    let _errno = keep_errno();
    if std::thread::panicking() && ATTENDED.load(SeqCst) && !in_forked_child() {
        let _ = FATAL.compare_exchange(0, signal, SeqCst, SeqCst);
        WAKE.notify();
        wait_until(ABORT_DEADLINE, || WRITTEN.load(SeqCst));
    }
    if replace(signal, address(on_abort), SIG_DFL) {
        // SAFETY: `raise` is async-signal-safe. The signal arrives when this handler returns.
        unsafe { libc::raise(signal) };
    }
}

extern "C" fn on_files_asked(signal: c_int) {
    let _errno = keep_errno();
    let signal = if signal == libc::SIGUSR1 {
        Signal::Usr1
    } else {
        Signal::Usr2
    };
    FILES_ASKED[signal as usize].store(true, SeqCst);
    WAKE.notify();
}

/// Ends the process as `signal` would have.
fn die(signal: c_int) -> ! {
    set_handler(signal, SIG_DFL);
    // SAFETY: a zeroed set is a valid empty one, and each call is async-signal-safe.
    unsafe {
        let mut set = zeroed();
        libc::sigaddset(&mut set, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
        libc::raise(signal);
        // The kernel drops a signal that would kill process 1.
        libc::_exit(128 + signal)
    }
}

fn watch(signal: c_int, ours: Handler, wanted: bool) {
    if wanted {
        replace(signal, SIG_DFL, address(ours));
    } else {
        replace(signal, address(ours), SIG_DFL);
    }
}

/// Installs `new` if `expected` is installed, and says whether it did.
fn replace(signal: c_int, expected: sighandler_t, new: sighandler_t) -> bool {
    if handler(signal) != expected {
        return false;
    }
    let replaced = set_handler(signal, new);
    if replaced.sa_sigaction != expected {
        // SAFETY: this puts back what another thread installed between the two calls above.
        unsafe { libc::sigaction(signal, &replaced, ptr::null_mut()) };
    }
    replaced.sa_sigaction == expected
}

fn handler(signal: c_int) -> sighandler_t {
    // SAFETY: a zeroed `sigaction` is valid, and the call only writes to it.
    unsafe {
        let mut current: libc::sigaction = zeroed();
        libc::sigaction(signal, ptr::null(), &mut current);
        current.sa_sigaction
    }
}

fn set_handler(signal: c_int, handler: sighandler_t) -> libc::sigaction {
    // SAFETY: a zeroed `sigaction` is valid; `handler` is `SIG_DFL` or one of this file's.
    unsafe {
        let (mut new, mut old): (libc::sigaction, libc::sigaction) = zeroed();
        new.sa_sigaction = handler;
        new.sa_flags = libc::SA_RESTART;
        libc::sigaction(signal, &new, &mut old);
        old
    }
}

fn address(handler: Handler) -> sighandler_t {
    handler as sighandler_t
}
