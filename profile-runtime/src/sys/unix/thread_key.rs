//! Tells a signal handler whether its thread has used our thread-locals. On macOS a first use allocates.

use std::sync::OnceLock;
use std::{mem, ptr};

/// The values of [`KEY`].
pub const UNKNOWN: usize = 0;
pub const HAS_LOCALS: usize = 1;
pub const OURS: usize = 2;

static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();

pub fn set_key(value: usize) {
    let key = KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: the pointer is to a live key.
        (unsafe { libc::pthread_key_create(&mut key, None) } == 0).then_some(key)
    });
    if let Some(key) = *key {
        // SAFETY: the key exists, and its value is only a number.
        unsafe { libc::pthread_setspecific(key, ptr::without_provenance(value)) };
    }
}

pub fn key() -> usize {
    // SAFETY: the key exists.
    let read = |key| unsafe { libc::pthread_getspecific(key) }.addr();
    KEY.get().and_then(|it| it.map(read)).unwrap_or(UNKNOWN)
}

/// Called on a thread that has used our thread-locals. One of ours takes the signals for its own
/// CPU time, which would otherwise be charged to a thread of the program's.
pub fn thread_is_known(is_ours: bool) {
    if is_ours {
        set_key(OURS);
        // SAFETY: a zeroed set is a valid empty one, and the pointers are to it or null.
        unsafe {
            let mut set = mem::zeroed();
            libc::sigaddset(&mut set, libc::SIGPROF);
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
        }
    } else if key() == UNKNOWN {
        set_key(HAS_LOCALS);
    }
}
