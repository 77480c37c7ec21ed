//! Marks on stacks of their own, which end out of order.

use std::hint::black_box;
use std::time::Duration;

use corosensei::{Coroutine, Yielder};
use profiled::profiled;

use crate::timing::{bounds, timed};

const SUSPENDED: Duration = Duration::from_millis(100);

#[inline(never)]
pub fn unmarked() {
    black_box(vec![0_u8; 1111]);
}

#[profiled]
fn producer(out: &Yielder<(), ()>) {
    out.suspend(());
}

#[profiled]
fn pull(coroutine: &mut Coroutine<(), (), ()>) {
    coroutine.resume(());
}

#[profiled]
fn consumer() {
    let mut coroutine = Coroutine::new(|out, ()| producer(out));
    let (inside, around) = timed(|| {
        pull(&mut coroutine);
        let (_, inside) = timed(|| std::thread::sleep(SUSPENDED));
        coroutine.resume(());
        inside
    });
    bounds("total_ns", inside, around);
    black_box(vec![0_u8; 2222]);
}

pub fn out_of_order() {
    consumer();
    unmarked();
}

/// A call begins on this thread and ends on another. Then this thread makes one more.
pub fn moving_call() {
    struct Movable(Coroutine<(), (), ()>);
    // SAFETY: its stack holds nothing but a marked call.
    unsafe impl Send for Movable {}

    let start = || {
        let mut coroutine = Coroutine::new(|out, ()| producer(out));
        pull(&mut coroutine);
        std::thread::sleep(SUSPENDED);
        Movable(coroutine)
    };
    let finish = |mut it: Movable| _ = it.0.resume(());
    let (_, around) = timed(|| {
        let first = start();
        std::thread::spawn(move || finish(first)).join().unwrap();
        finish(start());
    });
    bounds("total_ns", 2 * SUSPENDED, around);
}
