//! Sees the process end by `_exit` or `exec`, outlive a child, or become a daemon.
//!
//! The program's signal handlers and forked children may call these, so they don't allocate or lock.

use std::ffi::{CStr, c_char, c_int};

use super::{Unhookable, hooks};
use crate::capture::{exit, heap};
use crate::say;
use crate::sys::{in_forked_child, os};
use crate::thread_state::daemon::set_detached;

type Strings = *const *const c_char;

hooks! {
    all, real, "C-unwind";

    fn _exit(status: c_int) {
        exit::end_recordings();
        real()
    }

    fn execve(path: *const c_char, arguments: Strings, environment: Strings) -> c_int {
        exec(|| is_program(path), real)
    }

    fn execv(path: *const c_char, arguments: Strings) -> c_int {
        exec(|| is_program(path), real)
    }

    fn execvp(name: *const c_char, arguments: Strings) -> c_int {
        exec(|| is_on_path(name), real)
    }

    fn execvpe(name: *const c_char, arguments: Strings, environment: Strings) -> c_int {
        exec(|| is_on_path(name), real)
    }

    fn fexecve(file: c_int, arguments: Strings, environment: Strings) -> c_int {
        exec(|| true, real)
    }

    fn waitpid(pid: c_int, status: *mut c_int, options: c_int) -> c_int {
        after_wait(real())
    }

    fn wait4(pid: c_int, status: *mut c_int, options: c_int, usage: usize) -> c_int {
        after_wait(real())
    }

    fn waitid(kind: c_int, id: c_int, info: usize, options: c_int) -> c_int {
        after_wait(real())
    }

    fn setsid() -> c_int {
        detach(real())
    }

    fn daemon(keeps_directory: c_int, keeps_output: c_int) -> c_int {
        detach(real())
    }
}

/// An `exec` that works never returns, so the files are written first. One that can be seen to fail
/// leaves the recordings running.
fn exec(may_work: impl FnOnce() -> bool, real: impl FnOnce() -> c_int) -> c_int {
    let has_ended = !in_forked_child() && may_work() && exit::end_recordings();
    let result = real();
    if has_ended {
        let _errno = os::keep_errno();
        say::print("profiled: recording has ended, for an exec that then failed\n");
    }
    result
}

fn is_program(path: *const c_char) -> bool {
    // SAFETY: the kernel checks the pointer.
    unsafe { libc::access(path, libc::X_OK) == 0 }
}

/// Whether `execvp` would find it. The path is built on the stack, which may be all that is safe.
#[inline(never)]
fn is_on_path(name: *const c_char) -> bool {
    // SAFETY: the program passes a C string, and `getenv` gives one or null.
    let (file, search) = unsafe {
        let search = libc::getenv(c"PATH".as_ptr());
        (
            CStr::from_ptr(name).to_bytes_with_nul(),
            (!search.is_null()).then(|| CStr::from_ptr(search)),
        )
    };
    if file.contains(&b'/') {
        return is_program(name);
    }
    let mut path = [0u8; 1024];
    search
        .unwrap_or(c"/bin:/usr/bin")
        .to_bytes()
        .split(|&it| it == b':')
        .any(|directory| {
            let directory = if directory.is_empty() {
                b"."
            } else {
                directory
            };
            let whole = directory.iter().chain(b"/").chain(file);
            let is_too_long = directory.len() + file.len() >= path.len();
            path.iter_mut()
                .zip(whole)
                .for_each(|(to, from)| *to = *from);
            is_too_long || is_program(path.as_ptr().cast())
        })
}

fn after_wait(result: c_int) -> c_int {
    exit::stop_if_killed();
    result
}

fn detach(result: c_int) -> c_int {
    if result != -1 && in_forked_child() {
        set_detached(true);
        heap::set_epoch(|_| true);
    }
    result
}

/// Also installs the hooks of [`super::signals`] and [`super::thread_start`].
pub fn install() -> Result<(), Unhookable> {
    super::signals::install()?;
    super::thread_start::install()?;
    super::install(all())
}
