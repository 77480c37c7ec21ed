//! Capture: all that runs inside signal handlers, the allocator and redirected imports.
//!
//! It turns what the program does into raw [`event`]s on one [`queue`], and knows nothing of
//! recordings or files.
//!
//! This file alone picks the system. `portable` stands for the collectors that build on the
//! `backtrace` and `pprof` crates: those of macOS and Windows, and of Linux with that feature.

// The portable collectors use only a part of what is shared.
#![cfg_attr(portable, allow(dead_code))]

mod atlas;
pub mod clock;
pub mod event;
pub mod frame;
pub mod gate;
pub mod heap;
pub mod local;
mod own;
pub mod queue;
pub mod record;
mod walk;
pub mod word;

#[cfg_attr(target_os = "linux", path = "linux/os.rs")]
#[cfg_attr(target_os = "macos", path = "macos/os.rs")]
#[cfg_attr(windows, path = "windows/os.rs")]
pub mod os;

#[cfg_attr(unix, path = "unix/claim.rs")]
#[cfg_attr(windows, path = "windows/claim.rs")]
pub mod claim;
#[cfg_attr(unix, path = "unix/exit.rs")]
#[cfg_attr(windows, path = "windows/exit.rs")]
pub mod exit;
#[cfg_attr(unix, path = "unix/files.rs")]
#[cfg_attr(windows, path = "windows/files.rs")]
pub mod files;
#[cfg_attr(unix, path = "unix/fork.rs")]
#[cfg_attr(windows, path = "windows/fork.rs")]
mod fork;

#[cfg_attr(not(portable), path = "linux/accept.rs")]
#[cfg_attr(portable, path = "portable/accept.rs")]
pub mod accept;
#[cfg_attr(not(portable), path = "linux/cpu/mod.rs")]
#[cfg_attr(all(portable, unix), path = "unix/cpu/mod.rs")]
#[cfg_attr(windows, path = "windows/cpu/mod.rs")]
pub mod cpu;
#[cfg_attr(not(portable), path = "linux/modules.rs")]
#[cfg_attr(portable, path = "portable/modules.rs")]
pub mod modules;
#[cfg_attr(not(portable), path = "linux/unwind/mod.rs")]
#[cfg_attr(portable, path = "portable/unwind.rs")]
pub mod unwind;

#[cfg(not(portable))]
#[path = "linux/arch/mod.rs"]
mod arch;
#[cfg(not(portable))]
#[path = "linux/hooks/mod.rs"]
pub mod hooks;
#[cfg(not(portable))]
#[path = "linux/tasks.rs"]
mod tasks;

#[cfg(portable)]
#[path = "portable/absent.rs"]
mod absent;
#[cfg(portable)]
pub use absent::{hooks, tasks};

/// The crates of the portable collectors.
#[cfg(portable)]
mod crates {
    #[cfg(target_os = "macos")]
    pub use pprof;
    #[cfg(target_os = "linux")]
    pub use profiled_portable::{backtrace, findshlibs, pprof};
    #[cfg(not(target_os = "linux"))]
    pub use {backtrace, findshlibs};
}

pub use fork::in_forked_child;
pub use modules::follow_loader;
use os::keep_errno;
pub use own::{is_own_thread, own_threads_cpu_ns, own_work, spawn, wait_until_listed};

use std::sync::Once;

use profiled_spec::Kind;

/// Why a kind that [`can_record`] denies is missing.
pub const LINUX_ONLY: &str = "only the collectors for Linux can see threads wait";

pub fn can_record(kind: Kind) -> bool {
    kind.info().is_portable || !cfg!(portable)
}

/// Readies what every collector needs. Starts no thread and installs no handler.
pub fn prepare() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        clock::calibrate();
        fork::watch();
        modules::stay_loaded();
    });
    follow_loader();
}

/// The ids of the process's threads, ours left out. Empty without `/proc`.
pub fn program_threads() -> Vec<u32> {
    let mut threads = tasks::all();
    threads.retain(|&tid| !is_own_thread(tid));
    threads
}
