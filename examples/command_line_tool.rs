//! A tool that writes `indexer.<pid>.cpu`, `.mem` and `.trace`. Even `kill -9` leaves them whole,
//! and at most five seconds old.
//!
//! ```sh
//! cargo run --release --example command_line_tool
//! ```

mod workload;

#[profiled::profiled(cpu, mem, trace, prefix = "indexer", rate = "64KiB")]
fn main() {
    workload::run_until_enter();
}
