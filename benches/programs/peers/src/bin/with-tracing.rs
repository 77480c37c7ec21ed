//! Calls marked with `tracing`, which `tracing-chrome` writes to a file. With no subscriber the spans are disabled.

use std::fs::File;
use std::io::{BufRead, BufReader};

use tracing_chrome::{ChromeLayerBuilder, FlushGuard, TraceStyle};
use tracing_subscriber::prelude::*;
use workloads::calls::{call, step};

#[tracing::instrument(skip_all)]
#[inline(never)]
fn marked(value: u64) -> u64 {
    step(value)
}

#[tracing::instrument(skip_all)]
async fn marked_async(value: u64) -> u64 {
    step(value)
}

fn start() -> FlushGuard {
    let style = if workloads::is("style", "async") {
        TraceStyle::Async
    } else {
        TraceStyle::Threaded
    };
    let (layer, guard) = ChromeLayerBuilder::new()
        .file("trace.json")
        .trace_style(style)
        .include_locations(false)
        .build();
    tracing_subscriber::registry().with(layer).init();
    guard
}

fn main() {
    workloads::under(start, drop, || call(marked, marked_async));
    if let Ok(trace) = File::open("trace.json") {
        let ends = |line: &String| line.contains(r#""ph":"E""#) || line.contains(r#""ph":"e""#);
        println!(
            "delivered={}",
            BufReader::new(trace)
                .lines()
                .map(Result::unwrap)
                .filter(ends)
                .count()
        );
    }
}
