//! Calls marked with `fastrace`. It has no file format, so the reporter writes the least that a timeline needs.

use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use fastrace::collector::{Config, Reporter};
use fastrace::prelude::{Span, SpanContext, SpanRecord};
use workloads::calls::{call_in_batches, step};

static DELIVERED: AtomicUsize = AtomicUsize::new(0);

#[fastrace::trace]
#[inline(never)]
fn marked(value: u64) -> u64 {
    step(value)
}

#[fastrace::trace]
async fn marked_async(value: u64) -> u64 {
    step(value)
}

/// A root holds a limited number of spans, and drops the rest.
fn trace(calls: &dyn Fn()) {
    let root = Span::root("root", SpanContext::random());
    let _parent = root.set_local_parent();
    calls();
}

struct ToFile(File);

impl Reporter for ToFile {
    fn report(&mut self, spans: Vec<SpanRecord>) {
        let times =
            |span: &SpanRecord| [span.begin_time_unix_ns, span.duration_ns].map(u64::to_le_bytes);
        let calls: Vec<_> = spans
            .iter()
            .filter(|span| span.name != "root")
            .map(times)
            .collect();
        self.0
            .write_all(calls.as_flattened().as_flattened())
            .unwrap();
        DELIVERED.fetch_add(calls.len(), Relaxed);
    }
}

fn start() {
    // At the default of a second, its queues overflow.
    let config = Config::default().report_interval(Duration::from_millis(1));
    fastrace::set_reporter(ToFile(File::create("spans").unwrap()), config);
}

fn stop((): ()) {
    fastrace::flush();
    println!("delivered={}", DELIVERED.load(Relaxed));
}

fn main() {
    workloads::under(start, stop, || call_in_batches(trace, marked, marked_async));
}
