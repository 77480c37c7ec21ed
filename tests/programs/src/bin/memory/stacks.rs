//! Programs in which nearly every sample has a stack of its own.

use std::hint::black_box;

use programs::{arg, truth};

const NODE_BYTES: usize = 1024;

/// Evaluates so many random expressions of so great a depth, with 1 KiB for each node.
#[inline(never)]
pub fn evaluator() {
    truth("evaluated", evaluate(arg(2), arg(3)));
    afterwards();
}

/// Gives the bytes that it allocated.
pub fn evaluate(depth: usize, expressions: usize) -> usize {
    let mut random = fastrand::Rng::new();
    for _ in 0..expressions {
        black_box(eval(depth, &mut random));
    }
    expressions * (depth + 1) * NODE_BYTES
}

#[inline(never)]
fn eval(depth: usize, random: &mut fastrand::Rng) -> usize {
    let scope = black_box(Vec::<u8>::with_capacity(NODE_BYTES));
    let inner = match depth {
        0 => 0,
        _ if random.bool() => call(depth - 1, random),
        _ => block(depth - 1, random),
    };
    inner + scope.capacity()
}

#[inline(never)]
fn call(depth: usize, random: &mut fastrand::Rng) -> usize {
    black_box(eval(depth, random)) + 1
}

#[inline(never)]
fn block(depth: usize, random: &mut fastrand::Rng) -> usize {
    black_box(eval(depth, random)) + 2
}

/// A site that is first seen when the profiler's tables are full.
#[inline(never)]
fn afterwards() {
    black_box(Vec::<u8>::with_capacity(8 << 20));
}

/// Functions that each call the next from one of two places, as a bit of `path` says.
macro_rules! forks {
    ($name:ident $next:ident $($rest:ident)*) => {
        #[inline(never)]
        fn $name(path: u64) -> u64 {
            if path & 1 == 0 {
                black_box($next(path >> 1)) + 1
            } else {
                black_box($next(black_box(path >> 1))) ^ 3
            }
        }
        forks!($next $($rest)*);
    };
    ($last:ident) => {};
}

forks!(
    f0 f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12 f13 f14 f15 f16 f17 f18 f19 f20 f21 f22 f23 f24 f25
    f26 f27 f28 f29 f30 f31 f32 f33 f34 f35 f36 f37 f38 f39 f40 f41 f42 f43 f44 f45 f46 f47 leaf
);

#[inline(never)]
fn leaf(path: u64) -> u64 {
    black_box(Vec::<u8>::with_capacity(NODE_BYTES));
    path & 1
}

/// Allocates 1 KiB under so many random stacks, none of them recursive.
#[inline(never)]
pub fn sprawl() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..arg::<usize>(2) {
        black_box(f0(random.u64(..) >> 16).leading_zeros());
    }
    afterwards();
}
