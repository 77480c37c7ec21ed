//! A thread of ours that does one chore again and again.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::*};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::sys::notify::{Notify, wait_until};
use crate::sys::os;
use crate::thread_state;

/// Stops, and is waited for, when dropped.
pub struct Worker {
    flags: Arc<Flags>,
    wake: &'static Notify,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Flags {
    began: AtomicBool,
    stop: AtomicBool,
}

impl Worker {
    /// Waits for `first`, and from then on for as long as `chore` returns. `wake` cuts a wait short.
    pub fn start(
        name: &str,
        wake: &'static Notify,
        first: Duration,
        mut chore: Box<dyn FnMut() -> Duration + Send>,
    ) -> io::Result<Self> {
        let flags = Arc::<Flags>::default();
        let shared = flags.clone();
        let thread = thread_state::spawn(name, move || {
            let mut pause = first;
            shared.began.store(true, SeqCst);
            while !shared.stop.load(SeqCst) {
                wake.wait(pause);
                if shared.stop.load(SeqCst) {
                    return;
                }
                pause = chore();
            }
        })?;
        Ok(Self {
            flags,
            wake,
            thread: Some(thread),
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.flags.stop.store(true, SeqCst);
        self.wake.notify();
        // No thread begins while a library's constructor runs, and the caller may be one. A thread
        // that begins later ends at once.
        if wait_until(Duration::from_secs(1), || self.flags.began.load(SeqCst)) {
            self.thread.take().into_iter().for_each(os::join);
        }
    }
}
