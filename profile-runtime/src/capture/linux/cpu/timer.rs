//! The engine that works everywhere: a POSIX timer on one thread's CPU clock.
//!
//! It fires on kernel ticks only, in user mode and in system calls alike. Neither `fork` nor
//! `exec` hands it on.

use std::time::Duration;
use std::{io, mem, ptr};

use super::signal::SIGNAL;
use crate::sys::os;

pub struct Timer(libc::timer_t);

// SAFETY: a timer belongs to the process, and any thread may delete it.
unsafe impl Send for Timer {}

impl Timer {
    /// Its signals go to the thread, and carry `cookie`.
    pub fn start(tid: u32, first: Duration, period: Duration, cookie: usize) -> io::Result<Self> {
        // SAFETY: all zeros is a valid `sigevent`.
        let mut notice: libc::sigevent = unsafe { mem::zeroed() };
        notice.sigev_notify = libc::SIGEV_THREAD_ID;
        notice.sigev_notify_thread_id = tid as i32;
        notice.sigev_signo = SIGNAL;
        notice.sigev_value.sival_ptr = cookie as *mut _;
        let mut id = ptr::null_mut();
        // SAFETY: both pointers are to live values.
        if unsafe { libc::timer_create(os::thread_cpu_clock(tid), &mut notice, &mut id) } != 0 {
            return Err(io::Error::last_os_error());
        }
        let timer = Self(id);
        let times = libc::itimerspec {
            it_interval: os::timespec(period),
            it_value: os::timespec(first),
        };
        // SAFETY: the timer exists, and the pointer is to a live value.
        match unsafe { libc::timer_settime(id, 0, &times, ptr::null_mut()) } {
            0 => Ok(timer),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer exists, and is deleted once.
        unsafe { libc::timer_delete(self.0) };
    }
}
