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
use crate::thread_state::{own, own_work};

/// It may unwind: `pthread_exit` and cancellation do.
type Entry = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;

/// How many frames of its spawner, with its entry point, make a thread's spawn_site.
const SPAWN_SITE_FRAMES: usize = 10;

/// Counts the births that were seen.
pub static STARTS_SEEN: AtomicU64 = AtomicU64::new(0);

struct Birth {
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
        if in_forked_child() || !is_ours && !cpu::is_sampling() {
            return real();
        }
        let birth = {
            let _own = own_work();
            let spawn_site = (!is_ours).then(|| spawn_site(local, entry));
            Box::into_raw(Box::new(Birth { entry, argument, spawn_site }))
        };
        // SAFETY: `run_thread` takes a `Birth`. If no thread starts, the `Birth` is still ours.
        unsafe {
            let error = self::real()(thread, options, run_thread, birth.cast());
            if error != 0 {
                drop(Box::from_raw(birth));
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
/// `birth` is a leaked `Box<Birth>`.
unsafe extern "C-unwind" fn run_thread(birth: *mut c_void) -> *mut c_void {
    // Nothing is left to drop while the program's function runs.
    let (entry, argument) = {
        let _own = own_work();
        // SAFETY: see above.
        let Birth {
            entry,
            argument,
            spawn_site,
        } = *unsafe { Box::from_raw(birth.cast::<Birth>()) };
        match spawn_site {
            Some(spawn_site) => {
                os::without_cancellation(|| cpu::thread_starts(Local::get(), spawn_site))
            }
            None => own::work_for_profiler(),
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
