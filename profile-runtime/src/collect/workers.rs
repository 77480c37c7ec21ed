//! Starts and stops the collectors' threads: drain and wall.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::dispatcher::{self, WATCHER};
use super::sources::watcher::{self, Watcher};
use crate::capture::backpressure::DRAIN;
use crate::capture::{self, cpu, unwind};
use crate::sys::notify::Notify;
use crate::thread_state::Worker;

/// The longest that the drain thread sleeps, in milliseconds.
static DRAIN_EVERY_MS: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
pub struct Workers {
    pub drain: Option<Worker>,
    pub wall: Option<Worker>,
}

impl Workers {
    /// Has the queue drained at least this often.
    pub fn drain_every(&mut self, ms: u64) {
        if ms < DRAIN_EVERY_MS.swap(ms, Relaxed) && self.drain.is_some() {
            DRAIN.notify();
        }
        if self.drain.is_none() {
            let first = Duration::from_millis(ms);
            self.drain = Worker::start_lazily("profiled-drain", &DRAIN, first, drain_chore()).ok();
        }
    }

    /// Has each thread looked at so many times a second, or not at all.
    pub fn watch_threads(&mut self, hz: Option<u32>) {
        static WALL_WAKE: Notify = Notify::new();
        self.wall = None;
        let Some(hz) = hz else {
            return *WATCHER.lock() = None;
        };
        WATCHER.lock().get_or_insert_with(Watcher::default);
        dispatcher::look_at_threads(true);
        let period = Duration::from_secs(1) / hz.max(1);
        let look = move || {
            let began = Instant::now();
            dispatcher::look_at_threads(false);
            watcher::pause(period, began.elapsed())
        };
        self.wall = Worker::start("profiled-wall", &WALL_WAKE, period, Box::new(look)).ok();
    }
}

/// What the drain thread does each time that it wakes.
fn drain_chore() -> Box<dyn FnMut() -> Duration + Send> {
    let mut looked_around = Instant::now();
    Box::new(move || {
        unwind::add_if_short();
        dispatcher::get().drain(false);
        let every = Duration::from_millis(DRAIN_EVERY_MS.load(Relaxed));
        if looked_around.elapsed() >= every && !crate::sys::ending::is_under_way() {
            looked_around = Instant::now();
            capture::follow_loader();
            cpu::find_threads();
        }
        every
    })
}
