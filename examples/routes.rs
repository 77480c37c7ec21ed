//! Labels split a server's cost by route and tenant: `cargo run --release --example routes`, then
//! `go tool pprof -top -tagfocus=route=/search routes.pprof`.

use std::time::Duration;

use profiled::{Labeled, label, profiled};

#[profiled(cpu = "routes.pprof")]
#[tokio::main]
async fn main() {
    let mut requests = tokio::task::JoinSet::new();
    for id in 0..300 {
        let (route, rows) = if id % 3 == 0 {
            ("/search", 50_000)
        } else {
            ("/users", 5_000)
        };
        requests.spawn(handle(id % 4, rows).labeled("route", route));
    }
    let bytes: usize = requests.join_all().await.iter().sum();
    println!("{bytes} bytes sent");
}

/// The `time` table shows its elapsed time, and how little of that it was busy.
#[profiled]
async fn handle(tenant: u32, rows: u32) -> usize {
    label!("tenant", tenant);
    tokio::time::sleep(Duration::from_millis(20)).await;
    (0..rows).map(|row| format!("<li>{row}</li>").len()).sum()
}
