//! Learns that the process is ending, by `main`'s return or by Ctrl-C, and wakes the writer.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Once, OnceLock};
use std::time::Duration;

use profiled_spec::Signal;
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;

use super::os;
use super::queue::{Bell, wait_until};

/// How long Ctrl-C, or the closing of the console, is held back while files are written.
const TERMINATION_DEADLINE: Duration = Duration::from_secs(2);

/// Rung by anyone, waited for by the writer.
pub(crate) static BELL: Bell = Bell::new();
/// Whether a writer is there to act on the bell.
static ATTENDED: AtomicBool = AtomicBool::new(false);
static WATCHED: AtomicBool = AtomicBool::new(false);
/// Set while the console's handler waits for the files.
static DYING: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    safe fn atexit(finish: extern "C" fn()) -> i32;
}

/// Has `finish` called when the C runtime exits. `std::process::exit` goes past that.
pub(crate) fn at_exit(finish: extern "C" fn()) {
    static FINISH: OnceLock<extern "C" fn()> = OnceLock::new();
    extern "C" fn if_safe() {
        // In a library it runs too late to take any lock.
        if let Some(finish) = FINISH.get().filter(|_| !os::has_killed_threads()) {
            finish();
        }
    }
    FINISH.get_or_init(|| finish);
    atexit(if_safe);
}

/// Says whether a writer runs.
///
/// The newest console handler is asked first. Ours is added now, so that one which the program adds
/// later can claim an event before we end the recordings.
pub(crate) fn attend(attended: bool) {
    static ONCE: Once = Once::new();
    ATTENDED.store(attended, SeqCst);
    // SAFETY: the handler's code stays loaded.
    ONCE.call_once(|| _ = unsafe { SetConsoleCtrlHandler(Some(on_console_event), 1) });
}

/// Whether the files are written before a console event ends the process.
pub(crate) fn watch_termination(wanted: bool) {
    WATCHED.store(wanted, SeqCst);
}

/// The error says why that can't be done.
pub(crate) fn watch_for_files(_signal: Signal) -> Result<(), String> {
    Err("Windows has no such signal; call `Guard::flush`".into())
}

pub(crate) fn take_files_asked(_signal: Signal) -> bool {
    false
}

/// Whether the process waits only for its files to die.
pub(crate) fn is_dying() -> bool {
    DYING.load(SeqCst)
}

/// Lets the event that was held back, if any, take its course.
pub(crate) fn let_die() {
    DYING.store(false, SeqCst);
}

/// Runs on a thread of its own. Its result passes the event on.
extern "system" fn on_console_event(_event: u32) -> i32 {
    if WATCHED.load(SeqCst) && ATTENDED.load(SeqCst) && !DYING.swap(true, SeqCst) {
        BELL.ring();
        wait_until(TERMINATION_DEADLINE, || !is_dying());
    }
    0
}
