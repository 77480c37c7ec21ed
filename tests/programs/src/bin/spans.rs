//! Workloads of `tracing` spans. `PROFILED` gives the spec.

use std::hint::black_box;
use std::sync::Barrier;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use profiled::profiled;
use programs::executor::{block_on, pause};
use programs::{arg, truth};
use tracing::level_filters::LevelFilter;
use tracing::{info_span, instrument};
use tracing_subscriber::prelude::*;

const STEP: Duration = Duration::from_millis(100);

#[profiled(env)]
fn main() {
    let registry = tracing_subscriber::registry().with(profiled::Layer::new());
    tracing::subscriber::set_global_default(registry.with(LevelFilter::INFO)).unwrap();
    programs::scenarios!(both_attributes, hidden, many, shared, open);
}

#[profiled]
#[instrument]
fn span_outside(depth: u32) {
    if depth > 1 {
        span_outside(depth - 1);
    }
}

#[instrument]
#[profiled]
fn span_inside(depth: u32) {
    if depth > 1 {
        span_inside(depth - 1);
    }
}

#[profiled]
#[instrument]
async fn future_with_span_outside() {
    pause().await;
}

#[instrument]
#[profiled]
async fn future_with_span_inside() {
    pause().await;
}

/// Each is called six times.
fn both_attributes() {
    for _ in 0..2 {
        span_outside(3);
        span_inside(3);
    }
    for _ in 0..6 {
        block_on(future_with_span_outside());
        block_on(future_with_span_inside());
    }
}

fn hidden() {
    tracing::debug_span!("hidden").in_scope(|| ());
}

/// Many spans live at once. Each is entered twice, and allocates each time.
fn many() {
    let spans: Vec<_> = (0..arg::<u32>(1)).map(|_| info_span!("many")).collect();
    for span in spans.iter().chain(&spans) {
        span.in_scope(|| black_box(vec![0_u8; 10]));
    }
}

/// Two threads are in one span at once, and the second to enter stays longer.
fn shared() {
    let (span, both, start) = (info_span!("shared"), Barrier::new(2), Instant::now());
    scope(|threads| {
        let _entered = span.enter();
        threads.spawn(|| {
            let _entered = span.enter();
            both.wait();
            sleep(3 * STEP);
        });
        both.wait();
        sleep(STEP);
    });
    truth("least_total_ns", (3 * STEP).as_nanos());
    truth("most_total_ns", start.elapsed().as_nanos());
}

fn open() {
    let _entered = info_span!("open").entered();
    black_box(vec![0_u8; 1000]);
    sleep(STEP);
    // Not `exit`, which runs the registry's thread-local destructors, and they allocate.
    // SAFETY: it only sends this thread a signal.
    unsafe { libc::raise(libc::SIGINT) };
}
