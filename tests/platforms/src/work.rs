//! Workloads whose truth is known.

use std::hint::black_box;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::system::thread_cpu;

#[inline(always)]
fn churn(mut state: u64, rounds: u64) -> u64 {
    let mut left = rounds;
    while left != 0 {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        left -= 1;
    }
    black_box(state)
}

/// About 50 ms of work. The best of many short tries is what an idle machine would do.
fn unit() -> u64 {
    static ROUNDS: OnceLock<u64> = OnceLock::new();
    *ROUNDS.get_or_init(|| {
        let attempt = |_| {
            let began = Instant::now();
            churn(black_box(1), black_box(100_000));
            began.elapsed()
        };
        let best = (0..50).map(attempt).min().unwrap();
        (100_000.0 * Duration::from_millis(50).div_duration_f64(best)) as u64
    })
}

pub fn calibrate() {
    unit();
}

/// Gives the CPU time that it took. Equal work doesn't take equal time: a thread slows down
/// while another shares its core or its emulator.
#[inline(always)]
fn units(count: u64) -> Duration {
    let began = thread_cpu();
    churn(black_box(count), count * unit());
    thread_cpu() - began
}

#[inline(never)]
pub fn heavy() -> Duration {
    units(3)
}

#[inline(never)]
pub fn light() -> Duration {
    units(1)
}

/// Makes 1000 blocks of 4096 bytes, and keeps them.
#[inline(never)]
pub fn hoard(into: &mut Vec<Vec<u8>>) {
    for _ in 0..1000 {
        into.push(black_box(Vec::with_capacity(4096)));
    }
}

/// Makes 1000 blocks of 1024 bytes, and frees them.
#[inline(never)]
pub fn squander() {
    for _ in 0..1000 {
        drop(black_box(Vec::<u8>::with_capacity(1024)));
    }
}

/// Starts threads that allocate, panic and take backtraces, and returns a sum of their results.
pub fn storm() -> u64 {
    let thread = |seed: u64| {
        let step = |n: u64| {
            let boxes: Vec<_> = (0..50).map(|it| Box::new(it + n)).collect();
            let thrown = std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(n)));
            drop((n == 0).then(std::backtrace::Backtrace::force_capture));
            let thrown: u64 = *thrown.unwrap_err().downcast().unwrap();
            churn(seed + thrown + *boxes[49], 20_000)
        };
        (0..20).map(step).fold(0, u64::wrapping_add)
    };
    let wave = |wave: u64| {
        let threads = [1, 2, 3, 4].map(|it| std::thread::spawn(move || thread(4 * wave + it)));
        threads.map(|it| it.join().unwrap())
    };
    (0..10).flat_map(wave).fold(0, u64::wrapping_add)
}
