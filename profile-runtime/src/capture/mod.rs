//! Capture: all that runs inside signal handlers, the allocator and redirected imports.
//!
//! It turns what the program does into raw [`event`]s on one [`queue`], and knows nothing of
//! recordings or files.
//!
//! This file picks the system, as `sys` does.

// The portable collectors use only a part of what is shared.
#![cfg_attr(portable, allow(dead_code))]

pub mod allocator;
pub mod backpressure;
pub mod chores;
pub mod event;
pub mod frame;
pub mod heap;
pub mod queue;
pub mod walk;

#[cfg(not(portable))]
mod linux;
#[cfg(portable)]
mod portable;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(not(portable))]
pub use linux::*;
#[cfg(portable)]
pub use portable::*;
use profiled_spec::Kind;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// Why a kind that [`can_record`] denies is missing.
pub const LINUX_ONLY: &str = "only the collectors for Linux can see threads wait";

pub fn can_record(kind: Kind) -> bool {
    kind.info().is_portable || !cfg!(portable)
}
