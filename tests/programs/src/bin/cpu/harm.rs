//! Programs that a sampler could crash, hang, starve of resources or otherwise disturb.

use std::backtrace::Backtrace;
use std::hint::black_box;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;
use std::{env, panic, ptr, thread};

use programs::{arg, burn, process_cpu, record, repeat_for, resources, spin, thread_cpu, truth};

const WHILE: Duration = Duration::from_millis(500);

pub fn stop_at_once() {
    if let Err(error) = profiled::start(arg::<String>(1).as_str()) {
        truth("error", error);
    }
}

pub fn panics() {
    let _guard = record();
    panic::set_hook(Box::new(|_| drop(black_box(Backtrace::force_capture()))));
    let threads = [(); 3].map(|()| thread::spawn(panic_repeatedly));
    let used = threads.map(|thread| thread.join().unwrap());
    truth("panic_repeatedly", used.iter().sum::<Duration>().as_nanos());
}

#[inline(never)]
fn panic_repeatedly() -> Duration {
    repeat_for!(
        WHILE,
        panic::catch_unwind(|| panic!("on purpose")).unwrap_err()
    )
}

pub fn churn_recordings() {
    let churn = |rounds| {
        for round in 0..rounds {
            let _guard = record();
            spin(round % 100 * 5000);
        }
    };
    thread::spawn(|| {
        loop {
            spin(1000);
        }
    });
    churn(200);
    resources::report("before");
    churn(2000);
    resources::report("after");
}

pub fn churn_threads() {
    let _guard = record();
    let start = process_cpu();
    let churn = |count: u32| {
        for _ in 0..count / 20 {
            let threads = [(); 20].map(|()| thread::spawn(|| spin(5000)));
            threads
                .into_iter()
                .for_each(|thread| thread.join().unwrap());
        }
    };
    churn(20_000);
    resources::report("before");
    churn(80_000);
    resources::report("after");
    truth("process", (process_cpu() - start).as_nanos());
}

pub fn errno() {
    let _guard = record();
    let mut changes = 0;
    while thread_cpu() < 2 * WHILE {
        for value in 1000..100_000 {
            // SAFETY: the pointer is to this thread's own `errno`.
            unsafe {
                libc::__errno_location().write_volatile(value);
                spin(20);
                changes += u32::from(libc::__errno_location().read_volatile() != value);
            }
        }
    }
    truth("changes", changes);
}

static HANDLED: AtomicU32 = AtomicU32::new(0);

fn count_deliveries(signal: i32) {
    extern "C" fn count(_: i32) {
        HANDLED.fetch_add(1, Relaxed);
    }
    // SAFETY: the handler only touches an atomic.
    unsafe { libc::signal(signal, count as extern "C" fn(i32) as usize) };
}

/// Raises its own signal five times during the recording, and five times after it.
fn own_signal(signal: i32) {
    count_deliveries(signal);
    let guard = record();
    truth(
        "raise_and_compute",
        raise_and_compute(signal, WHILE / 2).as_nanos(),
    );
    drop(guard);
    raise_and_compute(signal, WHILE / 50);
    truth("handled", HANDLED.load(Relaxed));
}

#[inline(never)]
fn raise_and_compute(signal: i32, each: Duration) -> Duration {
    let start = thread_cpu();
    for _ in 0..5 {
        // SAFETY: the signal has a handler.
        unsafe { libc::raise(signal) };
        burn(each);
    }
    thread_cpu() - start
}

pub fn own_sigprof() {
    own_signal(libc::SIGPROF);
}

pub fn own_sigurg() {
    own_signal(libc::SIGURG);
}

/// Forks beside a thread that allocates. Each child works, drops its copy of the guard and exits.
pub fn fork() {
    let mut guard = Some(record());
    let heap: Vec<_> = (0..65_536).map(|_| vec![1u8; 4096]).collect();
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Relaxed) {
                black_box(Vec::<u8>::with_capacity(100_000));
            }
        });
        let mut failures = 0;
        for _ in 0..20 {
            let mut status = -1;
            // SAFETY: glibc keeps its allocator usable in the child.
            match unsafe { libc::fork() } {
                0 => {
                    in_child();
                    drop(guard.take());
                    std::process::exit(0);
                }
                // SAFETY: the call only writes the status.
                child => unsafe { libc::waitpid(child, &mut status, 0) },
            };
            failures += u32::from(status != 0);
        }
        done.store(true, Relaxed);
        truth("failures", failures);
    });
    truth("written_by_a_child", Path::new("cpu.pprof").exists());
    black_box(heap);
}

#[inline(never)]
fn in_child() {
    black_box(Vec::from_iter((0..1000).map(|_| vec![1u8; 10_000])));
    thread::spawn(|| burn(WHILE / 50)).join().unwrap();
    burn(WHILE / 50);
}

pub fn exec() {
    let _guard = record();
    burn(WHILE / 5);
    let mut next = Command::new(env::current_exe().unwrap());
    assert!(next.arg("after_exec").status().unwrap().success());
    panic!("{}", next.exec());
}

/// Counts the sampling signals that reach a program which doesn't record.
pub fn after_exec() {
    let mut blocked = 0;
    for signal in [libc::SIGURG, libc::SIGPROF] {
        count_deliveries(signal);
        // SAFETY: the first call fills the set that the second reads.
        unsafe {
            let mut mask = std::mem::zeroed();
            libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut mask);
            blocked += libc::sigismember(&mask, signal);
        }
    }
    burn(WHILE / 5);
    assert_eq!((HANDLED.load(Relaxed), blocked), (0, 0));
    truth("survived", true);
}
