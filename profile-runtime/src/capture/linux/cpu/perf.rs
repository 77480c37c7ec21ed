//! The engine for rates above the kernel's tick: a perf event on one thread's task clock.
//!
//! It leaves out the kernel, as an unprivileged program must, so it never interrupts a system call.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::time::Duration;
use std::{io, ptr};

use super::signal::SIGNAL;

/// The first version of `perf_event_attr`, which every kernel accepts.
#[repr(C)]
#[derive(Default)]
struct Attributes {
    kind: u32,
    size: u32,
    config: u64,
    sample_period: u64,
    sample_type: u64,
    read_format: u64,
    flags: u64,
    rest: [u64; 2],
}

const _: () = assert!(size_of::<Attributes>() == 64);

const TYPE_SOFTWARE: u32 = 1;
const TASK_CLOCK: u64 = 1;
const EXCLUDE_KERNEL_AND_HYPERVISOR: u64 = 1 << 5 | 1 << 6;
const FD_CLOEXEC: u64 = 8;
const F_SETSIG: i32 = 10;
const F_SETOWN_EX: i32 = 15;
const F_OWNER_TID: i32 = 0;

/// Held by a mapping of its first page, so that it takes none of the program's file descriptors
/// and no forked child keeps it alive.
pub struct PerfEvent {
    page: usize,
}

/// Whether events can be opened. A seccomp filter might kill us for trying, so under one we don't.
pub fn is_usable() -> bool {
    let status = crate::sys::descriptor::read_text("/proc/thread-self/status").unwrap_or_default();
    let mode = status
        .lines()
        .find_map(|line| line.strip_prefix("Seccomp:"));
    mode.is_some_and(|it| it.trim() == "0") && open_fd(0, Duration::from_secs(60)).is_ok()
}

fn checked(result: libc::c_long) -> io::Result<libc::c_long> {
    if result < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(result)
    }
}

fn open_fd(tid: u32, period: Duration) -> io::Result<OwnedFd> {
    // The program may have installed a filter since we looked.
    // SAFETY: this request has no arguments.
    if unsafe { libc::prctl(libc::PR_GET_SECCOMP) } != 0 {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let attributes = Attributes {
        kind: TYPE_SOFTWARE,
        size: size_of::<Attributes>() as u32,
        config: TASK_CLOCK,
        sample_period: period.as_nanos() as u64,
        flags: EXCLUDE_KERNEL_AND_HYPERVISOR,
        ..Attributes::default()
    };
    let (any_cpu, no_group) = (-1i64, -1i64);
    // SAFETY: the attributes are live and as long as they say, and the new descriptor is ours.
    unsafe {
        let open = libc::SYS_perf_event_open;
        let fd = libc::syscall(
            open,
            &attributes,
            i64::from(tid),
            any_cpu,
            no_group,
            FD_CLOEXEC,
        );
        Ok(OwnedFd::from_raw_fd(checked(fd)? as i32))
    }
}

impl PerfEvent {
    pub fn open(tid: u32, period: Duration) -> io::Result<Self> {
        let file = open_fd(tid, period)?;
        let fd = file.as_raw_fd();
        // SAFETY: the descriptor is open, the owner is a live `f_owner_ex`, and the mapping is new.
        let page = unsafe {
            checked(libc::fcntl(fd, F_SETOWN_EX, &[F_OWNER_TID, tid as i32]).into())?;
            checked(libc::fcntl(fd, F_SETSIG, SIGNAL).into())?;
            checked(libc::fcntl(fd, libc::F_SETFL, libc::O_ASYNC).into())?;
            libc::mmap(ptr::null_mut(), 1, libc::PROT_READ, libc::MAP_SHARED, fd, 0)
        };
        match page {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            _ => Ok(Self {
                page: page as usize,
            }),
        }
    }
}

impl Drop for PerfEvent {
    fn drop(&mut self) {
        // SAFETY: the page is ours, and nothing reads it.
        unsafe { libc::munmap(self.page as *mut _, 1) };
    }
}
