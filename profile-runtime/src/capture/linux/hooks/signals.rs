//! Keeps the program from noticing that we handle signals.
//!
//! The program's own handlers may call these, so they only use atomics and system calls.

use std::ffi::c_int;
use std::{mem, ptr};

use libc::{siginfo_t, sigset_t, timespec};

use super::{Unhookable, hooks};
use crate::capture::cpu::is_our_signal;
use crate::capture::dispositions::{self, SAMPLE};
use crate::sys::signal::{Action, bit, bits, blocked, exclusive, set_of};

const STANDARD: std::ops::Range<c_int> = 1..32;

hooks! {
    all, real, "C-unwind";

    fn sigaction(number: c_int, new: *const Action, old: *mut Action) -> c_int {
        if !STANDARD.contains(&number) {
            return real();
        }
        // SAFETY: each of the program's pointers is null or to a live action. They may be equal.
        unsafe {
            let before = dispositions::swap(number, new.as_ref());
            before.filter(|_| !old.is_null()).inspect(|&it| old.write(it));
            if before.is_some() { 0 } else { -1 }
        }
    }

    fn signal(number: c_int, handler: usize) -> usize {
        if !STANDARD.contains(&number) || handler == libc::SIG_ERR {
            return real();
        }
        let action = Action { sa_mask: set_of(bit(number)), ..exclusive(handler, 0) };
        let before = if number == SAMPLE {
            dispositions::swap(number, Some(&action))
        } else {
            // Only libc knows what `siginterrupt` has asked for.
            dispositions::swap_by(number, || real() != libc::SIG_ERR)
        };
        before.map_or(libc::SIG_ERR, |it| it.sa_sigaction)
    }

    fn raise(number: c_int) -> c_int {
        // The kernel has reset a handler that had `SA_RESETHAND`.
        dispositions::is_wanted(number).then(|| dispositions::review(number));
        real()
    }

    fn kill(pid: c_int, number: c_int) -> c_int {
        dispositions::is_wanted(number).then(|| dispositions::review(number));
        // Another thread might take the signal, and this one run on until it had.
        if pid as u32 == std::process::id() && number != SAMPLE && dispositions::is_ours(number) && blocked() & bit(number) == 0 {
            // SAFETY: `raise` takes any number.
            return unsafe { libc::raise(number) };
        }
        let result = real();
        (number != 0).then(crate::capture::exit::stop_if_killed);
        result
    }

    fn sigwait(set: *const sigset_t, number: *mut c_int) -> c_int {
        if !dispositions::is_wanted(SAMPLE) {
            return real();
        }
        loop {
            // SAFETY: these are the program's own pointers, and `errno` is the thread's.
            unsafe {
                match (libc::sigtimedwait(set, ptr::null_mut(), ptr::null()), *libc::__errno_location()) {
                    (-1, libc::EINTR) => {}
                    (-1, error) => return error,
                    (taken, _) => {
                        *number = taken;
                        return 0;
                    }
                }
            }
        }
    }

    fn sigwaitinfo(set: *const sigset_t, info: *mut siginfo_t) -> c_int {
        let _ = real;
        // SAFETY: these are the program's own pointers.
        unsafe { libc::sigtimedwait(set, info, ptr::null()) }
    }

    fn sigtimedwait(set: *const sigset_t, info: *mut siginfo_t, timeout: *const timespec) -> c_int {
        let _ = real;
        // Ours comes only while a thread runs, so it is there at once and the wait is no longer.
        // SAFETY: all zeros is a valid `siginfo_t`, and the other pointers are the program's own.
        unsafe {
            let mut taken = mem::zeroed();
            loop {
                let number = self::real()(set, &mut taken, timeout);
                if number != SAMPLE || !is_our_signal(&taken) {
                    (number > 0 && !info.is_null()).then(|| info.write(taken));
                    return number;
                }
            }
        }
    }

    fn signalfd(descriptor: c_int, set: *const sigset_t, flags: c_int) -> c_int {
        // SAFETY: the program's pointer is null or to a live set, as is the one passed on.
        unsafe {
            match set.as_ref().filter(|_| dispositions::is_wanted(SAMPLE)) {
                Some(set) => self::real()(descriptor, &set_of(bits(set) & !bit(SAMPLE)), flags),
                None => real(),
            }
        }
    }
}

pub fn install() -> Result<(), Unhookable> {
    super::install(all())
}
