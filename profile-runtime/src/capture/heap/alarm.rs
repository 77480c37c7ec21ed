//! Calls back from inside the allocation that takes the live heap past a limit.
//!
//! The live heap is an estimate, and a long run is sure to see it far too high. So an estimate
//! above the limit counts only if its error is small enough, or the resident set is above it too.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::live;
use crate::lock;
use crate::sys::rss_bytes;

/// An estimate is this many standard errors too high once in a billion.
const MAX_ERRORS: f64 = 6.0;
/// The part of the limit that the heap must then still have.
const CONFIRMED_PART: f64 = 0.92;

/// What is known to have passed the limit.
#[derive(Clone, Copy)]
pub enum Passed {
    LiveHeap,
    ResidentSet,
}

pub type Callback = dyn Fn(Passed) + Send + Sync;

struct Waiting {
    id: u64,
    limit: u64,
    callback: Arc<Callback>,
}

static WAITING: Mutex<Vec<Waiting>> = Mutex::new(Vec::new());
/// The lowest limit in `WAITING`. Written under its lock.
static LOWEST: AtomicU64 = AtomicU64::new(u64::MAX);

/// Calls back at most once, and not after it is dropped.
pub struct Alarm(u64);

fn edit<R>(change: impl FnOnce(&mut Vec<Waiting>) -> R) -> R {
    let mut waiting = lock(&WAITING);
    let result = change(&mut waiting);
    LOWEST.store(
        waiting.iter().map(|it| it.limit).min().unwrap_or(u64::MAX),
        Relaxed,
    );
    result
}

impl Alarm {
    pub fn set(limit: u64, callback: Box<Callback>) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let (id, callback) = (NEXT.fetch_add(1, Relaxed), callback.into());
        edit(|waiting| {
            waiting.push(Waiting {
                id,
                limit,
                callback,
            })
        });
        Self(id)
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        edit(|waiting| waiting.retain(|it| it.id != self.0));
    }
}

pub(super) fn check(live_bytes: u64) {
    loop {
        let limit = LOWEST.load(Relaxed);
        let at_least = || live_bytes as f64 - MAX_ERRORS * live::error();
        let passed = match live_bytes > limit {
            true if at_least() > CONFIRMED_PART * limit as f64 => Passed::LiveHeap,
            true if rss_bytes() > Some(limit) => Passed::ResidentSet,
            _ => return,
        };
        // An alarm that has rung stays listed, so that nothing is freed inside the allocator.
        let due = edit(|all| {
            let due = all.iter_mut().find(|it| it.limit == limit)?;
            due.limit = u64::MAX;
            Some(due.callback.clone())
        });
        due.inspect(|callback| callback(passed));
    }
}
