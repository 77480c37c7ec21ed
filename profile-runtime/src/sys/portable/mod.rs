//! What works on any system, with less detail than Linux's own modules give.

pub mod modules;

/// Only Linux lists a process's threads.
pub mod tasks {
    pub fn all() -> Vec<u32> {
        Vec::new()
    }

    pub fn name_of(_tid: u32) -> Vec<u8> {
        Vec::new()
    }
}

/// The crates of the portable collectors.
pub mod crates {
    #[cfg(target_os = "macos")]
    pub use pprof;
    #[cfg(target_os = "linux")]
    pub use profiled_portable::{backtrace, findshlibs, pprof};
    #[cfg(not(target_os = "linux"))]
    pub use {backtrace, findshlibs};
}
