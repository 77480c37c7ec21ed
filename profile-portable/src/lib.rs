//! The crates that the portable collectors of the profiled crate need on Linux.
//!
//! On macOS the feature `record` brings them in, and on Linux only `portable` may. Cargo can't tie
//! one dependency to a different feature on each target, so Linux reaches them through this crate.

#[cfg(target_os = "linux")]
pub use {backtrace, findshlibs, pprof};
