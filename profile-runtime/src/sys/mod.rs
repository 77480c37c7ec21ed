//! What each operating system provides: clocks, files, sockets, signals and loaded modules.
//!
//! This file alone picks the system. `cfg(portable)` selects what builds on the `backtrace` and
//! `pprof` crates: macOS and Windows, and Linux in tests of them.

// The portable collectors use only a part of what is shared.
#![cfg_attr(portable, allow(dead_code))]

pub mod clock;
pub mod coarse_clock;
pub mod ending;
pub mod module_map;
pub mod notify;
pub mod sync;
pub mod word;

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(portable)]
mod portable;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
#[cfg_attr(target_env = "gnu", macro_use)]
mod windows;

pub use fork::in_forked_child;
#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(target_os = "macos")]
pub use macos::*;
#[cfg(portable)]
pub use portable::*;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;
