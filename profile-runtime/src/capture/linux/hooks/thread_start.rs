//! Learns of new threads through `pthread_create`, so that even a short-lived one is sampled.
//!
//! This may allocate and lock, as `pthread_create` itself does.

use std::ffi::{c_int, c_void};
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Unhookable, hooks};
use crate::capture::{cpu, unwind};
use crate::sys::{in_forked_child, os};
use crate::thread_state::local::Local;
use crate::thread_state::{daemon, own_threads, own_work, worker};

/// It may unwind: `pthread_exit` and cancellation do.
type Entry = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;

/// How many frames of its spawner, with its entry point, make a thread's spawn site.
const SPAWN_SITE_FRAMES: usize = 10;

/// Counts the starts that were seen.
pub static STARTS_SEEN: AtomicU64 = AtomicU64::new(0);

struct Start {
    entry: Entry,
    argument: *mut c_void,
    /// `None` for a thread of ours.
    spawn_site: Option<u64>,
}

hooks! {
    all, real, "C";

    fn pthread_create(thread: *mut c_void, options: *const c_void, entry: Entry, argument: *mut c_void) -> c_int {
        let local = Local::get();
        let is_ours = local.does_own_work();
        if in_forked_child() && !is_ours {
            daemon::resume_if_detached();
        }
        os::without_cancellation(worker::use_threads);
        if in_forked_child() || !is_ours && !cpu::is_sampling() {
            return real();
        }
        let start = {
            let _own = own_work();
            let spawn_site = (!is_ours).then(|| spawn_site(local, entry));
            Box::into_raw(Box::new(Start { entry, argument, spawn_site }))
        };
        // SAFETY: `run_thread` takes a `Start`. If no thread starts, the `Start` is still ours.
        unsafe {
            let error = self::real()(thread, options, run_thread, start.cast());
            if error != 0 {
                drop(Box::from_raw(start));
            }
            error
        }
    }
}

#[inline(never)]
fn spawn_site(local: &Local, entry: Entry) -> u64 {
    unwind::from_caller(local, |walk| {
        let nearest = &walk.frames[..walk.frames.len().min(SPAWN_SITE_FRAMES)];
        rustc_hash::FxBuildHasher.hash_one((entry as usize, nearest)) | 1
    })
}

/// # Safety
/// `start` is a leaked `Box<Start>`.
unsafe extern "C-unwind" fn run_thread(start: *mut c_void) -> *mut c_void {
    // Nothing is left to drop while the program's function runs.
    let (entry, argument) = {
        // Before its first allocation or free, which would get it an arena of the program's allocator.
        // SAFETY: see above.
        if unsafe { (*start.cast::<Start>()).spawn_site.is_none() } {
            own_threads::work_for_profiler();
        }
        let _own = own_work();
        // SAFETY: see above.
        let Start {
            entry,
            argument,
            spawn_site,
        } = *unsafe { Box::from_raw(start.cast::<Start>()) };
        if let Some(spawn_site) = spawn_site {
            os::without_cancellation(|| cpu::thread_starts(Local::get(), spawn_site));
        }
        STARTS_SEEN.fetch_add(1, Relaxed);
        (entry, argument)
    };
    // SAFETY: this is the call that the program asked `pthread_create` for.
    unsafe { entry(argument) }
}

pub fn install() -> Result<(), Unhookable> {
    super::install(all())
}
