//! Calls of a function that does almost nothing. Each program marks its own copy.

use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use crate::is;
use crate::turns::take_turns;

/// Calls between two visits to a program's `batch`.
pub const BATCH: u64 = 1000;

/// The body of every marked function.
#[inline(always)]
pub fn step(value: u64) -> u64 {
    black_box(value).wrapping_mul(3)
}

/// An operation is a call of `function`, or under `style=async` an await of `future`.
pub fn call<F: Future<Output = u64>>(
    function: impl Fn(u64) -> u64 + Sync,
    future: impl Fn(u64) -> F + Sync,
) {
    call_in_batches(|calls| calls(), function, future);
}

/// As [`call`], for a profiler that needs a frame or a root span: `batch` wraps [`BATCH`] calls in one.
pub fn call_in_batches<F: Future<Output = u64>>(
    batch: impl Fn(&dyn Fn()) + Sync,
    function: impl Fn(u64) -> u64 + Sync,
    future: impl Fn(u64) -> F + Sync,
) {
    let calls = || {
        for value in 0..BATCH {
            black_box(function(value));
        }
    };
    let awaits = || {
        let task = pin!(async {
            for value in 0..BATCH {
                black_box(future(value).await);
            }
        });
        assert_eq!(
            task.poll(&mut Context::from_waker(Waker::noop())),
            Poll::Ready(())
        );
    };
    let chosen: &(dyn Fn() + Sync) = if is("style", "async") {
        &awaits
    } else {
        &calls
    };
    take_turns(&|_, ops| (0..ops / BATCH).for_each(|_| batch(chosen)));
}
