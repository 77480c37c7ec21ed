//! Learns that the process is ending, by `main`'s return, `process::exit` or Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Once, OnceLock};
use std::time::Duration;

use profiled_spec::Signal;
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleA, GetProcAddress};

use crate::sys::notify::{Notify, wait_until};
use crate::sys::os;
use crate::thread_state::{own_work, spawn};

use crate::sys::imports;

/// How long Ctrl-C or the closing of the console waits for the files, and an exit for the loader.
const TERMINATION_DEADLINE: Duration = Duration::from_secs(2);

/// Notified by anyone, waited for by the writer.
pub(crate) static WAKE: Notify = Notify::new();
/// Whether a writer is there to act on the wake.
static ATTENDED: AtomicBool = AtomicBool::new(false);
static WATCHED: AtomicBool = AtomicBool::new(false);
/// Set while the console's handler waits for the files.
static DYING: AtomicBool = AtomicBool::new(false);
static FINISH: OnceLock<fn()> = OnceLock::new();

unsafe extern "C" {
    safe fn atexit(finish: extern "C" fn()) -> i32;
}

/// Has `finish` called as the process exits, perhaps twice.
pub(crate) fn at_exit(finish: fn()) {
    extern "C" fn if_safe() {
        // In a library it runs too late to take any lock.
        if let Some(finish) = FINISH.get().filter(|_| !os::has_killed_threads()) {
            finish();
        }
    }
    FINISH.get_or_init(|| {
        atexit(if_safe);
        finish
    });
}

/// Has an exit that goes past [`at_exit`] call its function too, by redirecting an import.
pub(crate) fn catch_direct_exits() {
    static ONCE: Once = Once::new();
    ONCE.call_once(redirect_exit_process);
}

/// `std::process::exit` goes past the C runtime, to `ExitProcess`. That calls nothing back until it
/// has killed the other threads, whatever locks they hold.
fn redirect_exit_process() {
    type ExitProcess = unsafe extern "system" fn(u32) -> !;
    static REAL: OnceLock<ExitProcess> = OnceLock::new();
    unsafe extern "system" fn exit_process(code: u32) -> ! {
        if let Some(finish) = FINISH.get().filter(|_| can_wait_for_threads()) {
            finish();
        }
        // SAFETY: the caller asked for this call.
        unsafe { REAL.wait()(code) }
    }
    // SAFETY: both names are C strings, and kernel32 is always loaded. The function has the
    // signature of ours, whose code stays loaded.
    unsafe {
        let kernel = GetModuleHandleA(c"kernel32".as_ptr().cast());
        if let Some(real) = GetProcAddress(kernel, c"ExitProcess".as_ptr().cast()) {
            REAL.get_or_init(|| std::mem::transmute::<*const (), ExitProcess>(real as _));
            imports::redirect(real as usize, exit_process as *const () as usize);
        }
    }
}

/// `DllMain` and the destructors of thread-locals run under the loader's lock, and until they
/// return no thread begins or ends.
fn can_wait_for_threads() -> bool {
    let _own = own_work();
    ATTENDED.load(SeqCst)
        && !os::has_killed_threads()
        && spawn("profiled-exit", || {})
            .is_ok_and(|it| wait_until(TERMINATION_DEADLINE, || it.is_finished()))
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

pub(crate) use is_dying as is_ending;

pub(crate) fn forget_in_child() {}

/// Lets the event that was held back, if any, take its course.
pub(crate) fn let_end() {
    DYING.store(false, SeqCst);
}

/// Runs on a thread of its own. Its result passes the event on.
extern "system" fn on_console_event(_event: u32) -> i32 {
    if WATCHED.load(SeqCst) && ATTENDED.load(SeqCst) && !DYING.swap(true, SeqCst) {
        WAKE.notify();
        wait_until(TERMINATION_DEADLINE, || !is_dying());
    }
    0
}
