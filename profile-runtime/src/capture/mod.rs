//! Capture: all that runs inside signal handlers, the allocator and redirected imports.
//!
//! It turns what the program does into raw [`event`]s on one [`queue`], and knows nothing of
//! recordings or files.

#[path = "linux/arch/mod.rs"]
mod arch;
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
mod own;
pub mod queue;
pub mod record;
#[path = "linux/unwind/mod.rs"]
pub mod unwind;
pub mod word;

pub use fork::in_forked_child;
pub use own::{is_own_thread, own_threads_cpu_ns, own_work, spawn};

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

/// Catches up with the libraries that were loaded or unloaded since the last call.
pub fn follow_loader() {
    if let Some(code) = modules::refresh() {
        unwind::publish(code);
    }
    hooks::patch_new_modules();
}

/// The ids of the process's threads, ours left out. Empty without `/proc`.
pub fn program_threads() -> Vec<u32> {
    let tasks = std::fs::read_dir("/proc/self/task").into_iter().flatten();
    tasks
        .filter_map(|task| task.ok()?.file_name().to_str()?.parse().ok())
        .filter(|&tid| !is_own_thread(tid))
        .collect()
}

/// Puts `errno` back as it was when dropped, so that the program never sees ours.
struct KeepErrno(*mut libc::c_int, libc::c_int);

#[inline]
fn keep_errno() -> KeepErrno {
    // SAFETY: libc returns the calling thread's own `errno`, which lives as long as the thread.
    unsafe { KeepErrno(libc::__errno_location(), *libc::__errno_location()) }
}

impl Drop for KeepErrno {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: as above; the raw pointer keeps the guard on its thread.
        unsafe { *self.0 = self.1 };
    }
}
