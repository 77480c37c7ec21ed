//! Work for the examples to profile.

use std::hint::black_box;

use rayon::prelude::*;

/// Makes and drops 10,000 blocks of 1,000 bytes on rayon's threads, and keeps one of 5,000,000.
pub fn allocate_in_parallel() {
    (0..10_000).into_par_iter().for_each(|_| drop(make_row()));
    std::mem::forget(make_table());
}

#[inline(never)]
fn make_row() -> Vec<u8> {
    black_box(Vec::with_capacity(1000))
}

#[inline(never)]
fn make_table() -> Vec<u8> {
    black_box(vec![0; 5_000_000])
}

/// Slow on purpose.
#[inline(never)]
pub fn fibonacci(n: u32) -> u64 {
    if n < 2 {
        n.into()
    } else {
        fibonacci(black_box(n - 1)) + fibonacci(n - 2)
    }
}
