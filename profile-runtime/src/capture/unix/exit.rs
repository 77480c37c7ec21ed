//! Learns that the process is ending, or that a signal asks for the files, and has them written.
//!
//! The handlers here may only use atomics, constant thread-locals and system calls. They never
//! write a file: the thread that they interrupt may hold any lock. The writer does, while they wait.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32};
use std::time::Duration;

use libc::{SIG_DFL, SIGABRT, SIGHUP, SIGINT, SIGPIPE, SIGTERM, c_int};
use profiled_spec::Signal;

use super::dispositions;
use crate::capture::chores;
use crate::capture::heap::private;
use crate::sys::notify::Notify;
use crate::sys::{clock, ending, fork, in_forked_child, os, signal, spare_stack, tasks};
use crate::thread_state::local::Local;
use crate::thread_state::{own, own_threads, own_work, worker};

/// The signals with which programs are ended in the ordinary course of things.
pub const TERMINATIONS: [c_int; 4] = [SIGINT, SIGTERM, SIGHUP, SIGPIPE];
/// How long one of those is held back while files are written.
const TERMINATION_DEADLINE: Duration = Duration::from_millis(1900);
/// `timeout` and some supervisors signal twice. Only a signal after this long ends the wait.
const ECHO: Duration = Duration::from_millis(300);
const STEP: Duration = Duration::from_micros(200);

/// Notified by anyone, waited for by the writer.
pub(crate) static WAKE: Notify = Notify::new();
/// The id of the process that has a writer, or 0. The child of `vfork` shares this, but not the id.
static ATTENDED: AtomicU32 = AtomicU32::new(0);
/// The id of the thread on which the writer last worked.
static WRITER: AtomicU32 = AtomicU32::new(0);
/// The signal that the process is to die of, or 0. Set once, by a handler.
static FATAL: AtomicI32 = AtomicI32::new(0);
/// Whether some thread waits to let it die.
static HAS_TIMEKEEPER: AtomicBool = AtomicBool::new(false);
/// Set by the handler and cleared by the writer, for each [`Signal`].
static FILES_ASKED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
static FINISH: std::sync::OnceLock<fn()> = std::sync::OnceLock::new();

/// Has the writer end all recordings on `exit`, or `finish` do so where there is none.
pub(crate) fn at_exit(finish: fn()) {
    extern "C" fn on_exit() {
        end_recordings();
    }
    FINISH.get_or_init(|| {
        // SAFETY: the function lives as long as the code that registers it.
        unsafe { libc::atexit(on_exit) };
        finish
    });
}

/// Says whether there is a writer. While there is, an abort waits for it.
///
/// That goes by SIGABRT and not by a panic hook, which the program could replace.
pub(crate) fn attend(attended: bool) {
    own::STOP.get_or_init(|| stop);
    ATTENDED.store(if attended { std::process::id() } else { 0 }, SeqCst);
    watch(SIGABRT, attended);
}

fn is_attended() -> bool {
    ATTENDED.load(SeqCst) == std::process::id() && !in_forked_child()
}

/// Handles the [`TERMINATIONS`] where the program doesn't, or gives them back.
pub(crate) fn watch_termination(wanted: bool) {
    // The kernel doesn't let them end process 1.
    TERMINATIONS
        .into_iter()
        .for_each(|it| watch(it, wanted && std::process::id() != 1));
}

fn watch(signal: c_int, wanted: bool) {
    if wanted {
        dispositions::take(signal, on_fatal as *const () as usize, libc::SA_ONSTACK);
    } else {
        dispositions::give_back(signal);
    }
}

/// A forked child dies of these signals as it would have without us. SIGABRT stays ours, as after
/// [`fork::give_up`] another thread of ours may abort.
pub(crate) fn forget_in_child() {
    watch_termination(false);
}

/// Handles `signal` for good, so that a late one can't kill. The error says why it can't.
pub(crate) fn watch_for_files(signal: Signal) -> Result<(), String> {
    let number = match signal {
        Signal::Usr1 => libc::SIGUSR1,
        Signal::Usr2 => libc::SIGUSR2,
    };
    let ours = on_files_asked as *const () as usize;
    if [SIG_DFL, libc::SIG_IGN, ours].contains(&signal::action(number).sa_sigaction) {
        signal::set_action(number, &signal::exclusive(ours, 0));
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

extern "C" fn on_files_asked(signal: c_int) {
    let signal = if signal == libc::SIGUSR1 {
        Signal::Usr1
    } else {
        Signal::Usr2
    };
    FILES_ASKED[signal as usize].store(true, SeqCst);
    WAKE.notify();
}

/// Whether the process waits for the writer to end all recordings, and then to call [`let_end`].
pub(crate) fn is_ending() -> bool {
    WRITER.store(os::thread_id(), SeqCst);
    ending::is_under_way()
}

/// Whether it waits to die of a signal.
pub(crate) fn is_dying() -> bool {
    ending::is_fatal()
}

pub(crate) fn let_end() {
    ending::set_under_way(false);
}

/// Returns once all recordings have ended, or that is stuck. The caller may be a signal handler, or
/// have little stack. False if there were none.
pub fn end_recordings() -> bool {
    if in_forked_child() || own_threads::is_caller_ours() {
        return false;
    }
    let (_own, was_attended) = (own_work(), is_attended());
    if ATTENDED.load(SeqCst) == 0 || was_attended {
        spare_stack::run(&mut || {
            if !was_attended || !wait_for_writer(&mut chores::patience()) {
                FINISH.get().inspect(|finish| finish());
            }
        });
    }
    was_attended
}

/// False if the writer can't be had. Signals are blocked.
fn wait_for_writer(keeps_waiting: &mut dyn FnMut(u32) -> bool) -> bool {
    ending::set_under_way(true);
    WAKE.notify();
    if worker::is_single_threaded() {
        return chores::run(keeps_waiting);
    }
    let claimed_all = private::claim_all(true);
    while ending::is_under_way() && is_attended() && keeps_waiting(WRITER.load(SeqCst)) {
        os::nap(STEP);
    }
    private::claim_all(claimed_all);
    true
}

/// After a stack overflow this runs on what Rust's own handler has left of the alternate stack.
extern "C" fn on_fatal(signal: c_int) {
    spare_stack::run_in_handler(&mut || kill(signal));
}

fn kill(signal: c_int) {
    let _errno = os::keep_errno();
    // Where no hook hid it, signal-hook and tokio call the handler that they replaced.
    if dispositions::is_wanted(signal) && !dispositions::is_ours(signal) {
        return;
    }
    if signal == SIGABRT && own_threads::is_caller_ours() {
        chores::give_up(
            "profiled: recording has stopped after a panic or a lack of memory in the profiler\n",
        );
        os::exit_thread();
    }
    // An abort in the middle of our larger jobs leaves their locks held.
    if !is_attended() || signal == SIGABRT && Local::get().private.get() != 0 {
        signal::die(signal);
    }
    if FATAL.compare_exchange(0, signal, SeqCst, SeqCst).is_ok() {
        ending::set_fatal();
        // Better no files than a program that runs on.
        if !tasks::interrupt_others(on_interrupt) && !worker::is_single_threaded() {
            signal::die(signal);
        }
    }
    // `abort` would end the process as soon as this returned.
    if signal == SIGABRT {
        stop()
    } else {
        own::stop_unless_working()
    }
}

extern "C" fn on_interrupt(_: c_int) {
    own::stop_unless_working();
}

/// The first thread to come here sees to the files, and ends the process. The others only wait.
fn stop() {
    // This keeps a later signal from bringing the thread here again.
    let _own = own_work();
    fork::end_fork();
    os::without_signals(|| {
        if !HAS_TIMEKEEPER.swap(true, SeqCst) {
            spare_stack::run_in_handler(&mut keep_time);
        }
        loop {
            os::wait_while_zero(&AtomicU32::new(0), Duration::from_secs(60));
        }
    })
}

fn keep_time() {
    let (signal, began) = (FATAL.load(SeqCst), clock::now_ns());
    // The thread that took the signal may have been preempted before it had told all.
    tasks::interrupt_others(on_interrupt);
    // A stopped thread may hold the loader's lock.
    chores::LOADER_BUSY.store(true, SeqCst);
    let (mut is_echo_over, mut patience) = (false, chores::patience());
    wait_for_writer(&mut |writer| {
        let waited = Duration::from_nanos(clock::now_ns() - began);
        if waited > ECHO && !std::mem::replace(&mut is_echo_over, true) {
            os::discard_pending(&signal::set_of(signal::bit(signal)));
        }
        let is_repeated = is_echo_over && signal::pending() & signal::bit(signal) != 0;
        let in_time = if signal == SIGABRT {
            patience(writer)
        } else {
            waited < TERMINATION_DEADLINE
        };
        if is_repeated || !in_time {
            signal::die(signal);
        }
        true
    });
    signal::die(signal);
}

/// Follows a call whose result may tell of a signal that has been sent to this process too, as the
/// death of a child at Ctrl-C does. Another thread may not have taken that signal yet.
pub fn stop_if_killed() {
    if is_attended() {
        // Unblocking has this thread take it, and the end of our own work stops the thread.
        let _own = own_work();
        os::without_signals(|| ());
    }
}
