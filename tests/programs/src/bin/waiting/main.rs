//! Workloads that wait, and time their own waits. The argument after the scenario's name is the spec.

mod elapsed;
mod locks;
mod parked;

use std::thread::{Builder, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

fn main() {
    programs::scenarios!(
        elapsed::crowd,
        elapsed::deadlock,
        elapsed::phases,
        elapsed::stuck_future,
        elapsed::undisturbed,
        locks::churn_recordings,
        locks::contention,
        locks::never_released,
        locks::only_the_profilers_locks,
        parked::every_wait,
        parked::short_waits,
        parked::ping_pong,
    );
}

#[inline(always)]
fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    name: &str,
    work: impl FnOnce() -> T + Send + 'scope,
) -> ScopedJoinHandle<'scope, T> {
    Builder::new()
        .name(name.into())
        .spawn_scoped(scope, work)
        .unwrap()
}

fn sleep_ms(milliseconds: u64) {
    std::thread::sleep(Duration::from_millis(milliseconds));
}

/// Waits without a futex, so that neither `lock` nor `block` has anything to record.
fn poll_until(done: impl Fn() -> bool) {
    while !done() {
        sleep_ms(1);
    }
}
