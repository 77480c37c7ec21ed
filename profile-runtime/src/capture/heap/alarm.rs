//! Calls back from inside the allocation that takes the live heap past a limit.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::lock;

struct Waiting {
    id: u64,
    limit: u64,
    ring: Box<dyn Fn() + Send + Sync>,
}

static WAITING: Mutex<Vec<Waiting>> = Mutex::new(Vec::new());
/// The lowest limit in `WAITING`. Written under its lock.
static LOWEST: AtomicU64 = AtomicU64::new(u64::MAX);

/// Rings at most once, and not after it is dropped.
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
    pub fn set(limit: u64, ring: Box<dyn Fn() + Send + Sync>) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let id = NEXT.fetch_add(1, Relaxed);
        edit(|waiting| waiting.push(Waiting { id, limit, ring }));
        Self(id)
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        edit(|waiting| waiting.retain(|it| it.id != self.0));
    }
}

pub(super) fn check(live_bytes: u64) {
    if live_bytes > LOWEST.load(Relaxed) {
        let due: Vec<_> = edit(|all| all.extract_if(.., |it| live_bytes > it.limit).collect());
        due.iter().for_each(|it| (it.ring)());
    }
}
