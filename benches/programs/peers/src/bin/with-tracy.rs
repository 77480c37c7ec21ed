//! Calls marked with `tracy-client`. No viewer connects, so its events stay queued in memory.

use workloads::calls::{call, step};

#[inline(never)]
fn marked(value: u64) -> u64 {
    let _span = tracy_client::span!();
    step(value)
}

async fn marked_async(value: u64) -> u64 {
    let _span = tracy_client::span!();
    step(value)
}

fn main() {
    workloads::under(
        tracy_client::Client::start,
        |_| println!("delivered=0"),
        || call(marked, marked_async),
    );
}
