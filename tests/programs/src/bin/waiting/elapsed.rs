//! Workloads for `wall` and `threads`.

use std::io::{self, Read, Write};
use std::pin::pin;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Barrier, Mutex};
use std::task::{Context, Waker};
use std::time::{Duration, Instant};
use std::{future, ptr, thread};

use programs::{record, spin, truth};

use crate::{poll_until, sleep_ms, spawn, timed};

/// The thread `subject` computes for 30% of its time, sleeps for 50% and reads a pipe for 20%.
pub fn phases() {
    let _guard = record();
    let (mut requests, mut request) = io::pipe().unwrap();
    let (mut replies, mut reply) = io::pipe().unwrap();
    thread::scope(|scope| {
        scope.spawn(move || {
            while requests.read_exact(&mut [0]).is_ok() {
                sleep_ms(200);
                reply.write_all(&[0]).unwrap();
            }
        });
        spawn(scope, "subject", move || {
            let mut spent = [Duration::ZERO; 3];
            for _ in 0..5 {
                spent[0] += compute();
                spent[1] += doze();
                request.write_all(&[0]).unwrap();
                spent[2] += read_pipe(&mut replies);
            }
            for (name, spent) in ["compute", "doze", "read_pipe"].iter().zip(spent) {
                truth(name, spent.as_nanos());
            }
        });
    });
}

#[inline(never)]
fn compute() -> Duration {
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(300) {
        spin(10_000);
    }
    start.elapsed()
}

#[inline(never)]
fn doze() -> Duration {
    timed(|| sleep_ms(500))
}

#[inline(never)]
fn read_pipe(pipe: &mut io::PipeReader) -> Duration {
    timed(|| assert_eq!(pipe.read(&mut [0]).unwrap(), 1))
}

/// Enters the calls that no signal handler restarts, 1,000 times each, straight from computing.
pub fn undisturbed() {
    let _guard = record();
    let millisecond = libc::timespec {
        tv_sec: 0,
        tv_nsec: 1_000_000,
    };
    // SAFETY: each call gets valid pointers, or null where that is allowed.
    let calls: [(&str, &(dyn Fn() -> i32 + Sync)); 3] = unsafe {
        let epoll = libc::epoll_create1(0);
        [
            ("poll", &|| libc::poll(ptr::null_mut(), 0, 1)),
            ("epoll_wait", &move || {
                libc::epoll_wait(epoll, &mut std::mem::zeroed(), 1, 1)
            }),
            ("nanosleep", &|| {
                libc::nanosleep(&millisecond, ptr::null_mut())
            }),
        ]
    };
    thread::scope(|scope| {
        for (name, call) in calls {
            spawn(scope, name, move || {
                let disturbed = (0..1000).filter(|round| {
                    spin(round % 50 * 10_000);
                    let start = Instant::now();
                    call() != 0 || start.elapsed() < Duration::from_millis(1)
                });
                truth(name, disturbed.count());
            });
        }
    });
}

/// A thousand threads wait through the whole recording.
pub fn crowd() {
    let (arrived, ended) = &(AtomicU32::new(0), Barrier::new(1001));
    thread::scope(|scope| {
        for _ in 0..1000 {
            spawn(scope, "crowd", || {
                arrived.fetch_add(1, SeqCst);
                stand_by(ended);
            });
        }
        poll_until(|| arrived.load(SeqCst) == 1000);
        let guard = record();
        truth("elapsed", timed(|| sleep_ms(3000)).as_nanos());
        drop(guard);
        ended.wait();
    });
}

#[inline(never)]
fn stand_by(ended: &Barrier) {
    std::hint::black_box(ended.wait());
}

static ACCOUNTS: Mutex<()> = Mutex::new(());
static LEDGER: Mutex<()> = Mutex::new(());
static HOLDERS: AtomicU32 = AtomicU32::new(0);

/// The recording begins before the deadlock, or with the argument `late` after it.
pub fn deadlock() {
    let guard = (programs::arg::<String>(2) != "late").then(record);
    for (name, work) in [("payer", pay as fn()), ("auditor", audit)] {
        thread::Builder::new()
            .name(name.into())
            .spawn(work)
            .unwrap();
    }
    poll_until(|| HOLDERS.load(SeqCst) == 4);
    sleep_ms(300);
    drop(guard.unwrap_or_else(record));
}

#[inline(always)]
fn lock_both(first: &Mutex<()>, second: &Mutex<()>) {
    let _first = first.lock();
    HOLDERS.fetch_add(1, SeqCst);
    poll_until(|| HOLDERS.load(SeqCst) >= 2);
    HOLDERS.fetch_add(1, SeqCst);
    let _second = second.lock();
}

#[inline(never)]
fn pay() {
    lock_both(&ACCOUNTS, &LEDGER);
}

#[inline(never)]
fn audit() {
    lock_both(&LEDGER, &ACCOUNTS);
}

pub fn stuck_future() {
    #[profiled::profiled]
    async fn never_answered() {
        future::pending().await
    }
    #[profiled::profiled]
    async fn answered() {}

    let guard = record();
    let context = &mut Context::from_waker(Waker::noop());
    let mut stuck = pin!(never_answered());
    assert!(stuck.as_mut().poll(context).is_pending());
    assert!(pin!(answered()).poll(context).is_ready());
    drop(guard);
}
