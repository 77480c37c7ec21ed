//! The workloads under `profiled::start(spec)`, on the system allocator with no wrapper.

use profiled::profiled;
use workloads::calls::{call, step};

#[profiled]
#[inline(never)]
fn marked(value: u64) -> u64 {
    step(value)
}

#[profiled]
async fn marked_async(value: u64) -> u64 {
    step(value)
}

#[profiled(cpu, mem, quiet)]
#[inline(never)]
fn collecting(value: u64) -> u64 {
    step(value)
}

#[profiled(cpu, mem, quiet)]
async fn collecting_async(value: u64) -> u64 {
    step(value)
}

fn main() {
    workloads::under(
        || profiled::start(workloads::setting::<String>("spec").as_str()).unwrap(),
        drop,
        || match workloads::setting::<String>("work").as_str() {
            "calls" => call(marked, marked_async),
            "collecting-calls" => call(collecting, collecting_async),
            _ => workloads::work(),
        },
    );
}
