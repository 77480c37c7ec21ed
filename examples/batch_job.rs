//! A long job with a leak. It writes a trace every 20 seconds, and when it passes its memory limit,
//! a heap profile that names `cache_result`. Then it aborts.
//!
//! ```sh
//! cargo run --release --example batch_job -- 1000   # how many items
//! ```

use std::time::Duration;

use profiled::profiled;

#[profiled("trace:trace-{seq}.out, every=20s; memstats, mem_limit=256MiB, on_limit=abort")]
fn main() {
    let items = std::env::args().nth(1).and_then(|count| count.parse().ok());
    let mut cache = Vec::new();
    for item in 0..items.unwrap_or(10) {
        process(item, &mut cache);
    }
    println!("{} items done", cache.len());
}

#[profiled]
fn process(item: u32, cache: &mut Vec<Vec<u32>>) {
    std::thread::sleep(Duration::from_millis(50));
    cache_result(item, cache);
}

#[inline(never)]
fn cache_result(item: u32, cache: &mut Vec<Vec<u32>>) {
    cache.push(std::hint::black_box(vec![item + 1; 1 << 18]));
}
