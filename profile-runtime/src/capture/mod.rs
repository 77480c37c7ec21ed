//! Capture: all that runs inside signal handlers, the allocator and redirected imports.
//!
//! It turns what the program does into raw [`event`]s on one [`queue`], and knows nothing of
//! recordings or files.

#[path = "linux/accept.rs"]
pub mod accept;
#[path = "linux/arch/mod.rs"]
mod arch;
mod atlas;
#[path = "unix/claim.rs"]
pub mod claim;
pub mod clock;
#[path = "linux/cpu/mod.rs"]
pub mod cpu;
pub mod event;
#[path = "unix/exit.rs"]
pub mod exit;
#[path = "unix/files.rs"]
pub mod files;
#[path = "unix/fork.rs"]
mod fork;
pub mod gate;
pub mod heap;
#[path = "linux/hooks/mod.rs"]
pub mod hooks;
pub mod local;
#[path = "linux/modules.rs"]
pub mod modules;
#[path = "linux/os.rs"]
pub mod os;
mod own;
pub mod queue;
pub mod record;
#[path = "linux/unwind/mod.rs"]
pub mod unwind;
mod walk;
pub mod word;

pub use fork::in_forked_child;
pub use modules::follow_loader;
use os::keep_errno;
pub use own::{is_own_thread, own_threads_cpu_ns, own_work, spawn, wait_until_listed};

use std::sync::Once;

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
    let mut threads = os::threads();
    threads.retain(|&tid| !is_own_thread(tid));
    threads
}
