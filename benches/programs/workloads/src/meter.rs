//! What the kernel knows of this process, and where its threads run.

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use rustix::time::{ClockId, clock_gettime};

pub fn thread_cpu_ns() -> f64 {
    nanoseconds(ClockId::ThreadCPUTime)
}

pub fn process_cpu_ns() -> f64 {
    // While a CPU timer is armed, the process's clock lags by up to a tick unless the thread's is read first.
    thread_cpu_ns();
    nanoseconds(ClockId::ProcessCPUTime)
}

/// The CPU time of every thread but the caller.
pub fn others_cpu_ns() -> f64 {
    process_cpu_ns() - thread_cpu_ns()
}

fn nanoseconds(clock: ClockId) -> f64 {
    let time = clock_gettime(clock);
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

/// The number on a line of `/proc/self/status`.
pub fn status(field: &str) -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let number = |line: &str| {
        line.strip_prefix(field)?
            .split_whitespace()
            .nth(1)?
            .parse()
            .ok()
    };
    status.lines().find_map(number).unwrap()
}

pub fn allowed_cores() -> Vec<usize> {
    let allowed = sched_getaffinity(None).unwrap();
    (0..CpuSet::MAX_CPU)
        .filter(|&core| allowed.is_set(core))
        .collect()
}

pub fn pin_thread(core: usize) {
    let mut cores = CpuSet::new();
    cores.set(core);
    sched_setaffinity(None, &cores).unwrap();
}
