//! The actions of signals as the kernel has them, past our own hooks. All may run in a handler.

use std::ffi::c_int;
use std::{mem, ptr};

pub use libc::sigaction as Action;

type Sigaction = unsafe extern "C" fn(c_int, *const Action, *mut Action) -> c_int;

/// The loader fills this in as data, and hooks rewrite only the slots of imports.
static UNHOOKED: Sigaction = libc::sigaction;

pub fn action(signal: c_int) -> Action {
    // SAFETY: all zeros is a valid action, and without a new action the call only reads. The
    // volatile read keeps the compiler from calling the import.
    unsafe {
        let mut action = mem::zeroed();
        ptr::read_volatile(&UNHOOKED)(signal, ptr::null(), &mut action);
        action
    }
}

/// Returns the action that it replaces, if it was set. A handler has the signature that its flags say.
pub fn set_action(signal: c_int, action: &Action) -> Option<Action> {
    let mut before = *action;
    // SAFETY: as above.
    (unsafe { ptr::read_volatile(&UNHOOKED)(signal, action, &mut before) } == 0).then_some(before)
}

/// An action whose handler no other can interrupt.
///
/// On a stack of ours, another handler would overwrite our signal frame. `sigfillset` leaves out the
/// signal of `pthread_cancel`, which would unwind through us and abort.
pub fn exclusive(handler: usize, flags: c_int) -> Action {
    // SAFETY: all zeros is a valid action, and all ones a valid set.
    let mut action: Action = unsafe {
        let mut action: Action = mem::zeroed();
        ptr::write_bytes(&raw mut action.sa_mask, 0xff, 1);
        action
    };
    (action.sa_sigaction, action.sa_flags) = (handler, flags | libc::SA_RESTART);
    action
}

pub fn has_handler(action: &Action) -> bool {
    action.sa_sigaction != libc::SIG_DFL && action.sa_sigaction != libc::SIG_IGN
}

/// The first 64 signals of a set, which are all that there are, a bit each.
pub fn bits(set: &libc::sigset_t) -> u64 {
    // SAFETY: the pointer is to a live set.
    (1..=64)
        .filter(|&it| unsafe { libc::sigismember(set, it) } == 1)
        .map(bit)
        .sum()
}

pub fn bit(signal: c_int) -> u64 {
    1u64.wrapping_shl((signal as u32).wrapping_sub(1))
}

pub fn set_of(bits: u64) -> libc::sigset_t {
    // SAFETY: a zeroed set is a valid empty one.
    let mut set = unsafe { mem::zeroed() };
    for signal in (1..=64).filter(|&it| bits & bit(it) != 0) {
        // SAFETY: the pointer is to a live set.
        unsafe { libc::sigaddset(&mut set, signal) };
    }
    set
}

/// The signals that the calling thread has blocked.
pub fn blocked() -> u64 {
    let mut set = set_of(0);
    // SAFETY: the pointer is to a live set, and without a new set the call only reads.
    unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut set) };
    bits(&set)
}

/// The blocked signals that wait for the calling thread or its process.
pub fn pending() -> u64 {
    let mut set = set_of(0);
    // SAFETY: the pointer is to a live set.
    unsafe { libc::sigpending(&mut set) };
    bits(&set)
}

/// Ends the process as `signal` does by default.
pub fn die(signal: c_int) -> ! {
    static RAISE: unsafe extern "C" fn(c_int) -> c_int = libc::raise;
    static EXIT: unsafe extern "C" fn(c_int) -> ! = libc::_exit;
    set_action(signal, &exclusive(libc::SIG_DFL, 0));
    // SAFETY: each call is async-signal-safe, and goes past the hooks as above.
    unsafe {
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set_of(bit(signal)), ptr::null_mut());
        ptr::read_volatile(&RAISE)(signal);
        // The kernel drops a signal that would kill process 1.
        ptr::read_volatile(&EXIT)(128 + signal)
    }
}
