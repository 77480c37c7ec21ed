//! The system calls that writing files needs and std doesn't offer.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, RawFd};
use std::ptr;
use std::time::Duration;

/// How long a pipe or terminal may take nothing before we give up on it.
const PATIENCE: Duration = Duration::from_secs(2);

/// Writes to a file of any type. The program gets neither SIGPIPE nor SIGXFSZ from it, and a
/// reader that has stalled holds it up for [`PATIENCE`] at most.
pub(crate) fn write(fd: RawFd, bytes: &[u8]) -> io::Result<usize> {
    let mut wanted = libc::pollfd {
        fd,
        events: libc::POLLOUT,
        revents: 0,
    };
    // SAFETY: `wanted` is one valid entry.
    match unsafe { libc::poll(&mut wanted, 1, PATIENCE.as_millis() as i32) } {
        0 => {
            return Err(io::Error::new(
                ErrorKind::TimedOut,
                "its reader has stopped reading",
            ));
        }
        -1 => return Err(io::Error::last_os_error()),
        _ => {}
    }
    let mut fatal = MaybeUninit::<libc::sigset_t>::zeroed();
    let mut before = MaybeUninit::<libc::sigset_t>::zeroed();
    // SAFETY: both sets are zeroed, which is valid, and outlive the calls; `bytes` is readable.
    unsafe {
        libc::sigaddset(fatal.as_mut_ptr(), libc::SIGPIPE);
        libc::sigaddset(fatal.as_mut_ptr(), libc::SIGXFSZ);
        libc::pthread_sigmask(libc::SIG_BLOCK, fatal.as_ptr(), before.as_mut_ptr());
        let written = libc::write(fd, bytes.as_ptr().cast(), bytes.len());
        let result = usize::try_from(written).map_err(|_| io::Error::last_os_error());
        if written != bytes.len() as isize {
            // Takes back the signal that a failed write leaves pending on this thread.
            libc::sigtimedwait(fatal.as_ptr(), ptr::null_mut(), &std::mem::zeroed());
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut());
        result
    }
}

/// Standard error without std's lock, which the program may hold while it exits.
pub(crate) struct Stderr;

impl io::Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A pipe that polls as writable takes this much without blocking.
        write(
            libc::STDERR_FILENO,
            &bytes[..bytes.len().min(libc::PIPE_BUF)],
        )
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Takes a shared lock on byte `at` of `file`. It ends with [`unlock_byte`] or with the process.
pub(crate) fn lock_byte(file: &File, at: i64) {
    byte_lock(file, libc::F_OFD_SETLK, libc::F_RDLCK, at);
}

/// Ends the lock, even while a forked child still has a copy of the descriptor.
pub(crate) fn unlock_byte(file: &File, at: i64) {
    byte_lock(file, libc::F_OFD_SETLK, libc::F_UNLCK, at);
}

/// Whether byte `at` is locked through another opening of the file, in any process.
pub(crate) fn others_lock_byte(file: &File, at: i64) -> bool {
    byte_lock(file, libc::F_OFD_GETLK, libc::F_WRLCK, at).is_some_and(|kind| kind != libc::F_UNLCK)
}

fn byte_lock(file: &File, command: i32, kind: i32, at: i64) -> Option<i32> {
    let mut lock = libc::flock {
        l_type: kind as i16,
        l_whence: libc::SEEK_SET as i16,
        l_start: at,
        l_len: 1,
        l_pid: 0,
    };
    // SAFETY: these commands read and write one `flock`.
    let status = unsafe { libc::fcntl(file.as_raw_fd(), command, &mut lock) };
    (status == 0).then_some(lock.l_type.into())
}
