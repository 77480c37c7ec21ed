//! The least that timing every call can cost.

use std::hint::black_box;

use workloads::calls::{call, step};

#[inline(never)]
fn timed(clock: &quanta::Clock, value: u64) -> u64 {
    let began = clock.raw();
    let value = step(value);
    black_box(clock.raw() - began);
    value
}

fn main() {
    let clock = &quanta::Clock::new();
    call(
        |value| timed(clock, value),
        |value| async move { timed(clock, value) },
    );
}
