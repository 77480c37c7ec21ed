//! A workload for the `profiled` command. Its arguments are the spec, and the milliseconds of CPU
//! that `parse` and `score` each use.

use std::time::Duration;

fn main() {
    let _guard = profiled::start(programs::arg::<String>(0).as_str()).unwrap();
    parse();
    score();
    std::hint::black_box(load());
}

#[inline(never)]
fn parse() {
    programs::burn(Duration::from_millis(programs::arg(1)));
}

#[inline(never)]
fn score() {
    programs::burn(Duration::from_millis(programs::arg(2)));
}

#[inline(never)]
fn load() -> Vec<u8> {
    std::hint::black_box(vec![1; 16 << 20])
}
