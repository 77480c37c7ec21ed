//! A thread of ours that does one chore again and again.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::*};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::capture;
use crate::capture::queue::{Bell, wait_until};

/// Stops, and is waited for, when dropped.
pub struct Worker {
    flags: Arc<Flags>,
    bell: &'static Bell,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Flags {
    began: AtomicBool,
    stop: AtomicBool,
}

impl Worker {
    /// Waits for `first`, and from then on for as long as `chore` returns. `bell` cuts a wait short.
    pub fn start(
        name: &str,
        bell: &'static Bell,
        first: Duration,
        mut chore: Box<dyn FnMut() -> Duration + Send>,
    ) -> io::Result<Self> {
        let flags = Arc::<Flags>::default();
        let shared = flags.clone();
        let thread = capture::spawn(name, move || {
            let mut pause = first;
            shared.began.store(true, SeqCst);
            while !shared.stop.load(SeqCst) {
                bell.wait(pause);
                if shared.stop.load(SeqCst) {
                    return;
                }
                pause = chore();
            }
        })?;
        Ok(Self {
            flags,
            bell,
            thread: Some(thread),
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.flags.stop.store(true, SeqCst);
        self.bell.ring();
        // No thread begins while a library's constructor runs, and the caller may be one. A thread
        // that begins later ends at once.
        if wait_until(Duration::from_secs(1), || self.flags.began.load(SeqCst)) {
            self.thread.take().into_iter().for_each(capture::os::join);
        }
    }
}
