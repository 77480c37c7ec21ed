//! The system calls that writing files needs and std doesn't offer.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::ptr;
use std::time::Duration;

use super::descriptor::Descriptor;

/// How long a pipe or terminal may take nothing before we give up on it.
const WRITE_TIMEOUT: Duration = Duration::from_secs(2);

/// The sticky bit, which Linux otherwise ignores on files, marks one whose recording has not
/// ended. The next run tells by it that this one died, whatever the file's format.
const UNFINISHED: u32 = 0o1000;

/// Writes to a file of any type. The program gets neither SIGPIPE nor SIGXFSZ from it, and a
/// reader that has stalled holds it up for [`WRITE_TIMEOUT`] at most.
pub(crate) fn write(file: &File, bytes: &[u8]) -> io::Result<usize> {
    write_fd(file.as_raw_fd(), bytes)
}

fn write_fd(fd: RawFd, bytes: &[u8]) -> io::Result<usize> {
    let mut wanted = libc::pollfd {
        fd,
        events: libc::POLLOUT,
        revents: 0,
    };
    // SAFETY: `wanted` is one valid entry.
    match unsafe { libc::poll(&mut wanted, 1, WRITE_TIMEOUT.as_millis() as i32) } {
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
            crate::sys::os::discard_pending(fatal.assume_init_ref());
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut());
        result
    }
}

/// Standard error without std's lock, which the program may hold while it exits.
pub(crate) struct Stderr;

impl io::Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A descriptor that a child would not inherit is a file that took the number after the
        // program had closed its standard error.
        // SAFETY: the command only reads flags.
        if unsafe { libc::fcntl(libc::STDERR_FILENO, libc::F_GETFD) } & libc::FD_CLOEXEC != 0 {
            return Err(ErrorKind::BrokenPipe.into());
        }
        // A pipe that polls as writable takes this much without blocking.
        write_fd(
            libc::STDERR_FILENO,
            &bytes[..bytes.len().min(libc::PIPE_BUF)],
        )
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Creates a file, with the mode and the owner of the one that it is to replace.
pub(crate) fn create(
    path: &Path,
    unfinished: bool,
    like: Option<&Metadata>,
) -> io::Result<Descriptor<File>> {
    let mode = like.map_or(0o666, |it| it.mode() & 0o777) | if unfinished { UNFINISHED } else { 0 };
    let mut options = OpenOptions::new();
    let file = Descriptor::open(
        path,
        options.read(true).write(true).create_new(true).mode(mode),
    )?;
    if let Some(like) = like {
        let open = file.get()?;
        // Only root may give a file away, but others may choose among their groups.
        let _ = fchown(open, Some(like.uid()), Some(like.gid()))
            .or_else(|_| fchown(open, None, Some(like.gid())));
        // The umask may have taken bits away.
        let _ = open.set_permissions(Permissions::from_mode(mode));
    }
    Ok(file)
}

/// Whether `path` is a regular file whose recording has not ended.
pub(crate) fn is_unfinished(path: &Path) -> bool {
    fs::symlink_metadata(path)
        .is_ok_and(|it| it.is_file() && it.permissions().mode() & UNFINISHED != 0)
}

/// Notes that the recording of `path` has ended.
pub(crate) fn mark_finished(path: &Path) {
    if let Ok(file) = fs::symlink_metadata(path)
        && file.is_file()
    {
        let mode = file.permissions().mode() & 0o777;
        let _ = fs::set_permissions(path, Permissions::from_mode(mode));
    }
}

/// Gives a FIFO's reader a second to turn up, where a plain `open` would wait for ever.
pub(crate) fn open_directly(path: &Path) -> io::Result<Descriptor<File>> {
    let is_fifo = fs::metadata(path)?.file_type().is_fifo();
    for _ in 0..50 {
        match Descriptor::open(path, OpenOptions::new().append(true)) {
            Err(error) if is_fifo && error.raw_os_error() == Some(libc::ENXIO) => {
                std::thread::sleep(Duration::from_millis(20));
            }
            result => return result,
        }
    }
    Err(io::Error::new(
        ErrorKind::NotConnected,
        "nothing is reading the FIFO",
    ))
}

/// Whether both describe one file.
pub(crate) fn is_same(a: &Metadata, b: &Metadata) -> bool {
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}

/// The path that `OsStr::as_encoded_bytes` would give these bytes for.
pub(crate) fn path_from_bytes(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}
