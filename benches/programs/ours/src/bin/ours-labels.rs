//! Calls with a label, or under `work=spans` with a `tracing` span, under `profiled::start(spec)`.

use std::hint::black_box;

use profiled::{Labeled, label};
use tracing_subscriber::prelude::*;
use workloads::calls::{call, step};

#[inline(never)]
fn labeled(value: u64) -> u64 {
    label!("route", black_box("/users"));
    step(value)
}

async fn unmarked_async(value: u64) -> u64 {
    step(value)
}

#[tracing::instrument(skip_all)]
#[inline(never)]
fn spanned(value: u64) -> u64 {
    step(value)
}

fn spans() {
    let registry = tracing_subscriber::registry();
    if workloads::is("layer", "on") {
        registry.with(profiled::Layer::new()).init();
    } else {
        registry
            .with(tracing_subscriber::layer::Identity::new())
            .init();
    }
    call(spanned, unmarked_async);
}

fn main() {
    workloads::under(
        || profiled::start(workloads::setting::<String>("spec").as_str()).unwrap(),
        drop,
        || match workloads::setting::<String>("work").as_str() {
            "spans" => spans(),
            _ => call(labeled, |value| {
                unmarked_async(value).labeled("route", black_box("/users"))
            }),
        },
    );
}
