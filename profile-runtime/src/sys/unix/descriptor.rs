//! Descriptors that the program may close behind our back.
//!
//! A daemon closes every descriptor, and its next `open` reuses the numbers. So ours are moved to
//! high numbers, and each is identified before it is used or closed. A forked child closes them all.

use std::ffi::{CStr, OsStr, OsString};
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::mem::{self, ManuallyDrop};
use std::net::TcpListener;
use std::num::NonZero;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use once_cell::race::OnceNonZeroUsize;

use super::descriptor_list::{Entry, Identity};
use super::fork::holding_off_forks;

/// An open file or socket of the profiler's. Unlike std's types, it never closes a number that has
/// become the program's.
pub struct Descriptor<T> {
    value: ManuallyDrop<T>,
    entry: &'static Entry,
}

impl<T: AsRawFd + FromRawFd> Descriptor<T> {
    /// Keeps the socket that `create` makes, which must not block.
    pub fn socket(create: impl FnOnce() -> io::Result<T>) -> io::Result<Self> {
        holding_off_forks(|| Self::keep(create()?, true))
    }

    /// Moves a descriptor that has just been opened to a high number, and lists it.
    fn keep(opened: T, is_socket: bool) -> io::Result<Self> {
        let low = ManuallyDrop::new(opened).as_raw_fd();
        // The number may be the program's already. Our files are non-blocking, and few of its are.
        // SAFETY: the command only reads flags.
        let is_nonblocking = || unsafe { libc::fcntl(low, libc::F_GETFL) } & libc::O_NONBLOCK != 0;
        let identity = Identity::of(low)
            .filter(|it| it.is_socket == is_socket && (is_socket || is_nonblocking()))
            .ok_or_else(closed_by_program)?;
        // SAFETY: the descriptor is ours, and its owner has been forgotten.
        let number = unsafe {
            match libc::fcntl(low, libc::F_DUPFD_CLOEXEC, lowest_number()) {
                -1 => low,
                high => {
                    libc::close(low);
                    high
                }
            }
        };
        Ok(Self {
            // SAFETY: nothing else owns the number.
            value: ManuallyDrop::new(unsafe { T::from_raw_fd(number) }),
            entry: Entry::add(number, identity),
        })
    }
}

impl<T> Descriptor<T> {
    /// The file or socket, unless the program has closed it. Ask again before each use.
    pub fn get(&self) -> io::Result<&T> {
        let number = self.entry.number();
        number.map(|_| &*self.value).ok_or_else(closed_by_program)
    }
}

impl Descriptor<File> {
    /// Opens a file without waiting for the other end of a FIFO.
    pub fn open(path: impl AsRef<Path>, options: &mut OpenOptions) -> io::Result<Self> {
        options.custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
        holding_off_forks(|| Self::keep(options.open(path)?, false))
    }

    /// Opens a file or a directory for reading.
    pub fn reading(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::open(path, OpenOptions::new().read(true))
    }
}

impl Descriptor<TcpListener> {
    /// Whether a client waits, or the socket has ended, within `timeout`. A thread that waited in
    /// `accept` would reserve the lowest free number all that time.
    pub fn is_ready_within(&self, timeout: Duration) -> io::Result<bool> {
        let mut wanted = libc::pollfd {
            fd: self.get()?.as_raw_fd(),
            events: libc::POLLIN,
            revents: 0,
        };
        // SAFETY: `wanted` is one valid entry.
        match unsafe { libc::poll(&mut wanted, 1, timeout.as_millis() as i32) } {
            -1 => Err(io::Error::last_os_error()),
            ready => Ok(ready > 0),
        }
    }

    /// Stops listening, and wakes whoever waits for a client. False if the system can't do that.
    pub fn shut_down(&self) -> io::Result<bool> {
        // SAFETY: the socket is ours.
        Ok(unsafe { libc::shutdown(self.get()?.as_raw_fd(), libc::SHUT_RDWR) } == 0)
    }
}

impl<T> Drop for Descriptor<T> {
    fn drop(&mut self) {
        holding_off_forks(|| {
            if let Some(number) = self.entry.remove() {
                // SAFETY: the descriptor is still ours, and `value` is never dropped.
                unsafe { libc::close(number) };
            }
        });
    }
}

/// The first `limit` bytes of a file.
pub fn read_start(path: impl AsRef<Path>, limit: u64) -> io::Result<Vec<u8>> {
    let (file, mut bytes) = (Descriptor::reading(path)?, Vec::with_capacity(256));
    file.get()?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The names in a directory. std's `ReadDir` panics if its descriptor has been closed.
pub fn list_directory(path: impl AsRef<Path>) -> io::Result<Vec<OsString>> {
    let directory = Descriptor::reading(path)?;
    // SAFETY: the descriptor is ours, and only one of its two owners will close it.
    let stream = unsafe { libc::fdopendir(directory.get()?.as_raw_fd()) };
    if stream.is_null() {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the stream is open, and an entry's name ends in a zero and lasts until the next call.
    let next = || unsafe {
        let entry = libc::readdir(stream);
        let name = (!entry.is_null()).then(|| CStr::from_ptr((&raw const (*entry).d_name).cast()));
        Some(OsStr::from_bytes(name?.to_bytes()).to_owned())
    };
    let names = std::iter::from_fn(next).filter(|name| name != "." && name != "..");
    let names = names.collect();
    let entry = directory.entry;
    mem::forget(directory);
    // SAFETY: the stream is open. It is leaked if its number is no longer ours.
    let closed = holding_off_forks(|| entry.remove().map(|_| unsafe { libc::closedir(stream) }));
    closed.map(|_| names).ok_or_else(closed_by_program)
}

/// The text of a small file, such as those of `/proc`.
pub fn read_text(path: impl AsRef<Path>) -> io::Result<String> {
    read_start(path, 1 << 20).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

fn closed_by_program() -> io::Error {
    io::Error::other("the program has closed the profiler's descriptor")
}

/// Where our numbers begin. Linux starts a process with a table of 64, and growing one that
/// threads share stalls the caller for milliseconds.
fn lowest_number() -> RawFd {
    static LOWEST: OnceNonZeroUsize = OnceNonZeroUsize::new();
    let lowest = LOWEST.get_or_init(|| {
        // A directory has two links, and one more for each directory in it.
        let has_threads = fs::metadata("/proc/self/task").is_ok_and(|it| it.nlink() > 3);
        let table = if has_threads { 64 } else { 1024 };
        let mut limit = libc::rlimit {
            rlim_cur: table,
            rlim_max: table,
        };
        // SAFETY: the pointer is to a live `rlimit`.
        unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) };
        let lowest = (limit.rlim_cur.min(table) * 3 / 4).max(3) as usize;
        lowest.try_into().unwrap_or(NonZero::<usize>::MIN)
    });
    lowest.get() as RawFd
}
