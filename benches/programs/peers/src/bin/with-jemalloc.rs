//! The workloads on jemalloc, whose own profiler `_RJEM_MALLOC_CONF` turns on. With `period=SECONDS`,
//! `pprof` samples too, and each period writes both profiles.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

peers::cpu_profiler!(pprof);
peers::heap_profiler!();

/// Returns once the first period has begun, with the function that ends the last.
fn write_periodically(period: Duration) -> impl FnOnce() {
    let (running, stopped) = mpsc::channel::<()>();
    let mut guard = start();
    let writer = thread::spawn(move || {
        while stopped.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
            stop(guard);
            guard = start();
            write_heap_profile();
        }
        stop(guard);
    });
    move || {
        drop(running);
        writer.join().unwrap();
    }
}

fn main() {
    workloads::under(
        || {
            workloads::optional("period")
                .map(|seconds| write_periodically(Duration::from_secs(seconds)))
        },
        |end_periods| {
            if let Some(end) = end_periods {
                end();
            }
            write_heap_profile();
        },
        workloads::work,
    );
}
