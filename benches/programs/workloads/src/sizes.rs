//! Work whose size is `size=`: to see what a profiler's costs grow with.

use std::hint::black_box;
use std::sync::{Barrier, Mutex};
use std::thread;

use crate::deep::deep;
use crate::{is, setting};

/// Under `hold=on`, says so and stays as it is until stdin closes.
fn hold() {
    if is("hold", "on") {
        println!("held=1");
        std::io::stdin().lines().for_each(drop);
    }
}

/// That many threads, all alive at once. Each computes, allocates, takes a lock and waits.
pub fn threads() {
    const ROUNDS: usize = 10;

    let threads: usize = setting("size");
    let (barrier, names) = (Barrier::new(threads + 1), Mutex::new(Vec::new()));
    let work = || {
        for round in 0..ROUNDS {
            let words: Vec<_> = (0..100).map(|word| (round * word).to_string()).collect();
            names.lock().unwrap().push(words.concat());
            barrier.wait();
        }
    };
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| deep(work));
        }
        (1..ROUNDS).for_each(|_| _ = barrier.wait());
        hold();
        barrier.wait();
    });
}

/// That many distinct stacks, each of which leaks one block.
pub fn stacks() {
    macro_rules! turns {
        ($($name:ident)*) => {$(
            #[inline(never)]
            fn $name(route: u32, levels: u32) {
                follow(route, levels);
                black_box(stringify!($name)); // Rules out a tail call, and keeps the four apart.
            }
        )*};
    }
    turns!(north east south west);

    /// Each digit of `route` in base 4 picks a function.
    #[inline(always)]
    fn follow(route: u32, levels: u32) {
        match levels {
            0 => std::mem::forget(black_box(Box::new(route))),
            _ => [north, east, south, west][route as usize % 4](route / 4, levels - 1),
        }
    }

    for route in 0..setting("size") {
        follow(route, 10);
    }
    hold();
}

/// That many gigabytes stay live, while for each of them a million small blocks come and go.
pub fn live() {
    const BLOCK: usize = 100_000;

    let gigabytes: usize = setting("size");
    deep(|| {
        let blocks = gigabytes * 1_000_000_000 / BLOCK;
        let live: Vec<Vec<u8>> = (0..blocks).map(|_| Vec::with_capacity(BLOCK)).collect();
        let mut passing = vec![Vec::<u8>::new(); 10_007];
        for number in 0..gigabytes * 1_000_000 {
            passing[number % 10_007] = black_box(Vec::with_capacity(16 + number % 251));
        }
        black_box(live).leak();
    });
}

/// The first that many of `functions` are called in turn, a thousand times each.
pub fn functions(functions: &[fn(u64) -> u64]) {
    let functions = &functions[..setting("size")];
    for value in 0..1000 {
        for function in functions {
            black_box(function(value));
        }
    }
}
