//! A spec from a command-line flag. An empty one means `cpu,mem`; an unknown item warns, and the
//! rest runs.
//!
//! ```sh
//! cargo run --release --example spec_from_flag -- --profile cpu:out/,ram,trace,www:localhost:6060
//! ```

mod workload;

fn main() {
    let spec = std::env::args().skip_while(|arg| arg != "--profile").nth(1);
    profiled::profile!(spec.as_deref().unwrap_or("off"));
    workload::run_until_enter();
}
