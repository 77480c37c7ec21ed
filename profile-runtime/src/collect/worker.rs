//! A thread of ours that does one chore again and again.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::*};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::capture::{self, queue::Bell};

/// Stops, and is waited for, when dropped.
pub struct Worker {
    stop: Arc<AtomicBool>,
    bell: &'static Bell,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    /// Waits for `first`, and from then on for as long as `chore` returns. `bell` cuts a wait short.
    pub fn start(
        name: &str,
        bell: &'static Bell,
        first: Duration,
        mut chore: Box<dyn FnMut() -> Duration + Send>,
    ) -> io::Result<Self> {
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = stop.clone();
        let thread = capture::spawn(name, move || {
            let mut pause = first;
            loop {
                bell.wait(pause);
                if stopped.load(SeqCst) {
                    return;
                }
                pause = chore();
            }
        })?;
        Ok(Self {
            stop,
            bell,
            thread: Some(thread),
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop.store(true, SeqCst);
        self.bell.ring();
        _ = self.thread.take().map(JoinHandle::join);
    }
}
