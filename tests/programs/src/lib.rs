//! What the workload programs share. The `support` package builds and runs them.
//!
//! Each binary in `src/bin` holds many scenarios, because linking is the slow part of a test:
//!
//! ```ignore
//! fn main() {
//!     programs::scenarios!(busy, idle);
//! }
//!
//! fn busy() {
//!     let _guard = profiled::start(programs::arg::<String>(1).as_str()).unwrap();
//!     programs::truth("busy_ns", programs::burn(Duration::from_millis(200)).as_nanos());
//! }
//! ```

pub mod plugin;
pub mod resources;
pub mod sandbox;

pub mod executor;

use std::fmt::Display;
use std::hint::black_box;
use std::str::FromStr;
use std::time::Duration;

/// Calls the function that the first argument names, and gives its result.
#[macro_export]
macro_rules! scenarios {
    ($($($segment:ident)::+),+ $(,)?) => {
        match $crate::arg::<String>(0).as_str() {
            $(name if Some(&name) == [$(stringify!($segment)),+].last() => $($segment)::+(),)+
            name => panic!("no scenario is called `{name}`"),
        }
    };
}

/// An argument of the program. Number 0 is the scenario's name.
pub fn arg<T: FromStr>(number: usize) -> T {
    std::env::args()
        .nth(number + 1)
        .and_then(|text| text.parse().ok())
        .unwrap_or_else(|| panic!("argument {number} is missing or malformed"))
}

/// Starts the recording that the argument after the scenario's name describes.
pub fn record() -> profiled::Guard {
    profiled::start(arg::<String>(1).as_str()).unwrap()
}

/// Tells the test a fact, as a `key=value` line on stdout.
pub fn truth(key: &str, value: impl Display) {
    println!("{key}={value}");
}

/// Waits until the test calls `Running::proceed`.
pub fn wait_for_test() {
    std::io::stdin().read_line(&mut String::new()).unwrap();
}

/// The same while it computes, as a single-threaded program takes checkpoints only while it runs.
pub fn work_until_test() {
    let mut stdin = libc::pollfd {
        fd: 0,
        events: libc::POLLIN,
        revents: 0,
    };
    // SAFETY: `stdin` is one valid entry.
    while unsafe { libc::poll(&mut stdin, 1, 5) } == 0 {
        spin(2_000_000);
    }
    wait_for_test();
}

/// The CPU time of the calling thread.
pub fn thread_cpu() -> Duration {
    // SAFETY: a zeroed `timespec` is valid, and the call only writes to it.
    let time = unsafe {
        let mut time = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time);
        time
    };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// The user and system time of the whole process, from `getrusage`.
pub fn process_cpu() -> Duration {
    // SAFETY: a zeroed `rusage` is valid, and the call only writes to it.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime]
        .iter()
        .map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000))
        .sum()
}

/// Computes for about a nanosecond a round, inside the caller's own frame.
#[inline(always)]
pub fn spin(rounds: u64) {
    let mut state = 1u64;
    let mut round = 0;
    while round < rounds {
        state = black_box(state ^ round).rotate_left(5);
        round += 1;
    }
}

/// Repeats a step until it has used this much CPU time, and gives the time really used.
///
/// Reading the CPU clock invites the scheduler to switch threads between two ticks, and on a busy
/// machine a thread that does so often is missed by half of them. So the wall clock, which needs no
/// system call and never runs slower, tells when to look.
#[macro_export]
macro_rules! repeat_for {
    ($cpu:expr, $step:expr) => {{
        let (cpu, start) = ($cpu, $crate::thread_cpu());
        let mut used = ::std::time::Duration::ZERO;
        while used < cpu {
            let earliest_end = ::std::time::Instant::now() + (cpu - used);
            while ::std::time::Instant::now() < earliest_end {
                $step;
            }
            used = $crate::thread_cpu() - start;
        }
        used
    }};
}

/// Uses at least this much CPU time inside the caller's own frame, and gives the time really used.
///
/// The compiler merges functions with equal bodies, so give each caller a constant of its own.
#[inline(always)]
pub fn burn(cpu: Duration) -> Duration {
    repeat_for!(cpu, spin(20_000))
}
