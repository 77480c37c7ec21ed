//! CPU sampling by `SIGPROF`. The `pprof` crate runs the timer, and our handler takes the samples.

mod interrupted;
#[cfg(any(target_os = "macos", test))]
mod mach_o;
mod signal;
mod unwinder;

use std::io;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use pprof::{ProfilerGuard, ProfilerGuardBuilder};
pub use signal::thread_exits;

static TIMER: Mutex<Option<ProfilerGuard<'static>>> = Mutex::new(None);

/// Samples the process at `hz`, in place of any earlier rate. Returns the engine's name.
pub fn start(hz: u32) -> io::Result<&'static str> {
    stop();
    if signal::is_taken() {
        return Err(io::Error::other("the program has taken SIGPROF for itself"));
    }
    unwinder::load();
    let hz = hz.max(1);
    signal::PERIOD_NS.store(1_000_000_000 / u64::from(hz), Relaxed);
    // Every library's path has the empty string in it, so `pprof` unwinds nothing in the moment
    // before its handler is replaced.
    let builder = ProfilerGuardBuilder::default()
        .frequency(hz as _)
        .blocklist(&[""]);
    *TIMER.lock() = Some(builder.build().map_err(io::Error::other)?);
    signal::install();
    Ok("SIGPROF")
}

/// This sampler leaves out no thread on purpose.
pub fn skipped_threads() -> usize {
    0
}

pub fn stop() {
    signal::keeping_programs_handler(|| *TIMER.lock() = None);
}

/// One timer serves all threads.
pub fn find_threads() {}

/// The name of the sampling signal, if the program has put a handler in the place of ours.
pub fn lost_signal() -> Option<&'static str> {
    signal::is_taken().then_some("SIGPROF")
}
