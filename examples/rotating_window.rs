//! A node that keeps its last few periods on disk, as `NAME.1` (the newest) to `NAME.N`.
//!
//! ```sh
//! cargo run --release --example rotating_window -- profiles 10 6   # directory, seconds, files
//! ```

mod workload;

use std::error::Error;
use std::time::Duration;

use profiled::{Config, Kind};

fn main() -> Result<(), Box<dyn Error>> {
    let setting = |number, default: &str| std::env::args().nth(number).unwrap_or(default.into());
    let directory = setting(1, "");
    let config = Config::new()
        .enabled(!directory.is_empty())
        .output(Kind::Cpu, "cpu.pprof")
        .heap("heap.pprof")
        .output(Kind::Lock, "lock.pprof")
        .dir(directory)
        .every(Duration::try_from_secs_f64(setting(2, "10").parse()?)?)
        .keep(setting(3, "6").parse()?);

    let guard = profiled::start(config)?;
    workload::run_until_enter();

    // A health check would report these.
    for error in guard.errors() {
        println!("profiling trouble: {error}");
    }
    // Shutting down writes the last, partial period.
    for path in guard.finish()?.paths() {
        println!("last period: {}", path.display());
    }
    Ok(())
}
