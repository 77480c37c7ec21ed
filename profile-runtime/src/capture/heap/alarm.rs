//! Calls back from inside the allocation that takes the live heap past a limit.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::lock;

struct Waiting {
    id: u64,
    limit: u64,
    ring: Arc<dyn Fn() + Send + Sync>,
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
        let (id, ring) = (NEXT.fetch_add(1, Relaxed), ring.into());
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
    // An alarm that has rung stays listed, so that nothing is freed inside the allocator.
    let next_due = |all: &mut Vec<Waiting>| {
        let due = all.iter_mut().find(|it| live_bytes > it.limit)?;
        due.limit = u64::MAX;
        Some(due.ring.clone())
    };
    while live_bytes > LOWEST.load(Relaxed)
        && let Some(ring) = edit(next_due)
    {
        ring();
    }
}
