//! The process's threads: their list in `/proc`, and a way to interrupt any of them.

use std::ffi::{CStr, c_int};

use super::os;
use crate::sys::signal;
use crate::sys::unix::descriptor::{list_directory, read_start};

/// libc keeps this signal for itself, so no thread of the program has it blocked or waits for it.
const RESERVED: c_int = 33;

pub fn name_of(tid: u32) -> Vec<u8> {
    let line = read_start(format!("/proc/self/task/{tid}/comm"), 64).unwrap_or_default();
    line.trim_ascii_end().into()
}

/// The ids of the process's threads. Empty without `/proc`.
pub fn all() -> Vec<u32> {
    let tasks = list_directory("/proc/self/task").into_iter().flatten();
    tasks
        .filter_map(|task| task.to_str()?.parse().ok())
        .collect()
}

/// Visits the id of each thread, and says whether they could be listed. Unlike [`all`] it only
/// makes system calls.
fn each(visit: &mut dyn FnMut(u32)) -> bool {
    /// Where the length and the name lie in a `linux_dirent64`.
    const LENGTH: usize = 16;
    const NAME: usize = 19;
    let mut entries = [0u8; 2048];
    // SAFETY: the path is a C string, and the kernel writes no more than it is told there is room for.
    unsafe {
        let flags = libc::O_RDONLY | libc::O_DIRECTORY | libc::O_CLOEXEC;
        let directory = libc::syscall(
            libc::SYS_openat,
            libc::AT_FDCWD,
            c"/proc/self/task".as_ptr(),
            flags,
        );
        while let filled @ 1.. = libc::syscall(
            libc::SYS_getdents64,
            directory,
            entries.as_mut_ptr(),
            entries.len(),
        ) {
            let mut rest = &entries[..filled as usize];
            while let Some(&[low, high]) = rest.get(LENGTH..LENGTH + 2)
                && let Some((entry, next)) =
                    rest.split_at_checked(u16::from_ne_bytes([low, high]).into())
            {
                let name = entry
                    .get(NAME..)
                    .and_then(|it| CStr::from_bytes_until_nul(it).ok());
                name.and_then(|it| it.to_str().ok()?.parse().ok())
                    .map(&mut *visit);
                rest = next;
            }
        }
        libc::syscall(libc::SYS_close, directory) == 0
    }
}

/// Has every other thread call `handler`, and says whether they could be listed. This takes the
/// signal from libc for good, so it is only for a process that is about to die.
pub fn interrupt_others(handler: extern "C" fn(c_int)) -> bool {
    let (caller, mut listed) = (os::thread_id(), true);
    interrupt(handler, |send| {
        // The second pass finds the threads that were started during the first.
        for _ in 0..2 {
            listed &= each(&mut |tid| _ = (tid != caller).then(|| send(tid)));
        }
    });
    listed
}

/// Has the threads whose ids `choose` sends call `handler`, with all signals blocked.
pub(super) fn interrupt(handler: extern "C" fn(c_int), choose: impl FnOnce(&dyn Fn(u32))) {
    // libc refuses to touch this signal, and only libc knows how a handler returns. So an action is
    // made for another signal that no program uses, and is copied in the kernel's own form.
    const MODEL: c_int = libc::SIGSTKFLT;
    signal::set_action(
        MODEL,
        &signal::exclusive(handler as usize, libc::SA_ONSTACK),
    );
    let mut action = [0usize; 4];
    // SAFETY: the buffer is as large as the kernel's action, whose handler stays loaded.
    unsafe {
        libc::syscall(
            libc::SYS_rt_sigaction,
            MODEL,
            0usize,
            action.as_mut_ptr(),
            8usize,
        );
        libc::syscall(
            libc::SYS_rt_sigaction,
            RESERVED,
            action.as_ptr(),
            0usize,
            8usize,
        );
    }
    // SAFETY: the call takes plain numbers.
    choose(&|tid| _ = unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), tid, RESERVED) });
}

/// Unblocks or blocks the signal of [`interrupt`], which libc leaves out of any mask that it sets.
pub fn set_interruptible(is_interruptible: bool) {
    let set = 1u64 << (RESERVED - 1);
    let how = [libc::SIG_BLOCK, libc::SIG_UNBLOCK][usize::from(is_interruptible)];
    // SAFETY: the pointer is to a live set of the size given.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, how, &set, 0usize, 8usize) };
}

/// Whether the process has ended, even if its parent has yet to notice.
pub fn has_process_ended(pid: u32) -> bool {
    let status = read_start(format!("/proc/{pid}/stat"), 512).unwrap_or_default();
    // Fields 3 and 20. The main thread may be a zombie while another still holds the descriptors.
    let status = String::from_utf8_lossy(&status);
    let mut fields = status.rsplit(") ").next().unwrap_or_default().split(' ');
    let is_zombie = fields.next() == Some("Z") && fields.nth(16) == Some("1");
    // SAFETY: signal 0 is not sent.
    is_zombie
        || unsafe { libc::kill(pid as i32, 0) != 0 && *libc::__errno_location() == libc::ESRCH }
}
