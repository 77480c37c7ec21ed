//! The least that a sample can cost: a thread's CPU timer, and a handler that only counts.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{mem, ptr};

static SAMPLES: AtomicU64 = AtomicU64::new(0);

extern "C" fn count(_signal: i32) {
    SAMPLES.fetch_add(1, Relaxed);
}

fn start() {
    // Just under the period, so that no kernel tick is skipped.
    let period = libc::timespec {
        tv_sec: 0,
        tv_nsec: 900_000_000 / workloads::setting::<i64>("hz"),
    };
    let times = libc::itimerspec {
        it_interval: period,
        it_value: period,
    };
    // SAFETY: a zeroed `sigevent` is valid, each pointer is to a live value, and the handler
    // only touches an atomic.
    unsafe {
        libc::signal(libc::SIGURG, count as *const () as usize);
        let (mut notice, mut timer) = (mem::zeroed::<libc::sigevent>(), ptr::null_mut());
        notice.sigev_notify = libc::SIGEV_THREAD_ID;
        notice.sigev_notify_thread_id = libc::gettid();
        notice.sigev_signo = libc::SIGURG;
        let clock = libc::CLOCK_THREAD_CPUTIME_ID;
        assert_eq!(libc::timer_create(clock, &mut notice, &mut timer), 0);
        assert_eq!(libc::timer_settime(timer, 0, &times, ptr::null_mut()), 0);
    }
}

fn main() {
    let stop = |()| println!("samples={}", SAMPLES.load(Relaxed));
    workloads::under(start, stop, workloads::work);
}
