//! Spans that are already there become marks.

use std::time::Duration;

use tracing::instrument;
use tracing_subscriber::prelude::*;

#[profiled::profiled(cpu = "cpu.pprof", time = "time.json", trace = "run.trace")]
#[tokio::main]
async fn main() {
    tracing_subscriber::registry()
        .with(profiled::Layer::new())
        .init();
    let requests: Vec<_> = (0..20).map(|_| tokio::spawn(handle())).collect();
    for request in requests {
        request.await.expect("the request does not panic");
    }
}

#[instrument]
async fn handle() {
    tokio::time::sleep(Duration::from_millis(50)).await;
    render();
}

#[instrument]
fn render() {
    ecosystem::fibonacci(31);
}
