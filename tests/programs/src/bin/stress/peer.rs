//! In the place of `recorders.rs`: the `pprof` crate samples the trials, for comparison.
//!
//! It has the blocklist that its manual advises, unless `NO_BLOCKLIST` is set.

use std::time::Duration;

pub fn everything() -> pprof::ProfilerGuard<'static> {
    let mut builder = pprof::ProfilerGuardBuilder::default().frequency(1000);
    if std::env::var_os("NO_BLOCKLIST").is_none() {
        builder = builder.blocklist(&["libc", "libgcc", "pthread", "vdso"]);
    }
    builder.build().unwrap()
}

/// It allows one recording at a time.
pub fn record_once(_: usize, _: &mut fastrand::Rng) {
    std::thread::sleep(Duration::from_millis(100));
}

pub fn report() {}
