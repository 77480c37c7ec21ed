//! The workloads with no profiler, on the system allocator.

use workloads::calls::{call, step};

#[inline(never)]
fn unmarked(value: u64) -> u64 {
    step(value)
}

async fn unmarked_async(value: u64) -> u64 {
    step(value)
}

fn main() {
    workloads::under(
        || (),
        drop,
        || {
            if workloads::is("work", "calls") {
                call(unmarked, unmarked_async);
            } else {
                workloads::work();
            }
        },
    );
}
