//! Each kind on a schedule of its own. `PROFILED` replaces it with no rebuild.
//!
//! ```sh
//! cargo run --release --example schedule_per_kind
//! ```

mod workload;

#[profiled::profiled(
    "cpu:cpu_{time}.prof, every=30m, duration=10s;
     heap:heap_{time}.prof, every=5m, delay=5m;
     mutex:mutex_{time}.prof, block:block_{time}.prof, every=30m, duration=10s;
     goroutine:threads_{time}.prof, every=5m;
     memstats, every=1m"
)]
fn main() {
    workload::run_until_enter();
}
