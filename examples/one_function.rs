//! Records only the parts that matter: `cargo run --release --example one_function`.
//!
//! Each of the two writes one set of files, however often it runs.

use std::hint::black_box;

use profiled::{profile, profiled};

fn main() {
    let mut total = 0;
    for round in 1..=200 {
        let mut numbers = generate(round);
        sort(&mut numbers);

        profile!("mem:render.pprof");
        total += numbers
            .iter()
            .map(|it| black_box(it.to_string()).len())
            .sum::<usize>();
    }
    println!("{total} digits");
}

fn generate(seed: u64) -> Vec<u64> {
    (0..100_000)
        .map(|n| (n * n + seed * n) % 1_000_003)
        .collect()
}

#[profiled(cpu = "sort.pprof", scope = thread)]
fn sort(numbers: &mut [u64]) {
    numbers.sort_unstable();
}
