//! `mem_limit`: hands the moment of passing it from the allocating thread to the writer.

use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::time::Duration;

use profiled_spec::MemLimit;

use super::cgroup;
use crate::capture::exit;
use crate::capture::heap::Passed;
use crate::collect::Subscription;
use crate::sys::in_forked_child;
use crate::thread_state::own_work;
use crate::{Error, lock};

/// The longest that an allocation waits. Its thread may hold a lock that the dump needs.
const MAX_WAIT: Duration = Duration::from_secs(10);
const MAX_RESERVE: u64 = 8 << 20;

/// A limit that has not been acted on. Dropping it lets the allocation that passed it go on.
pub(super) struct Limit {
    pub bytes: u64,
    /// Resident memory that is given up just before the dump, to make room for it.
    pub reserve: Vec<u8>,
    alarm: Arc<Alarm>,
}

/// Its locks are taken inside the allocator, and so are std's, which allocate nothing.
#[derive(Default)]
struct Alarm {
    passed: OnceLock<Passed>,
    over: Mutex<bool>,
    changed: Condvar,
}

impl Limit {
    pub(super) fn watch(limit: MemLimit, subscription: &Subscription) -> Result<Self, Error> {
        let unknown = || {
            Error::new(
                "`mem_limit` is off: the size of memory can't be read from /proc; give it in bytes",
            )
        };
        let bytes = match limit {
            MemLimit::Bytes(bytes) => bytes,
            MemLimit::Percent(percent) => {
                (cgroup::available().ok_or_else(unknown)? as f64 * percent / 100.0) as u64
            }
        };
        let reserve = vec![1; (bytes / 64).min(MAX_RESERVE) as usize];
        let alarm = Arc::<Alarm>::default();
        let shared = alarm.clone();
        subscription.on_heap_above(bytes, Box::new(move |passed| shared.raise(passed)));
        Ok(Self {
            bytes,
            reserve,
            alarm,
        })
    }

    /// What an allocation has taken past the limit, if anything.
    pub(super) fn passed_by(&self) -> Option<&'static str> {
        Some(match self.alarm.passed.get()? {
            Passed::LiveHeap => "the live heap",
            Passed::ResidentSet => "the resident set",
        })
    }
}

impl Drop for Limit {
    fn drop(&mut self) {
        *lock(&self.alarm.over) = true;
        self.alarm.changed.notify_all();
    }
}

impl Alarm {
    /// Runs inside the allocator, and so allocates nothing.
    fn raise(&self, passed: Passed) {
        if in_forked_child() {
            return;
        }
        let _own = own_work();
        _ = self.passed.set(passed);
        exit::WAKE.notify();
        drop(
            self.changed
                .wait_timeout_while(lock(&self.over), MAX_WAIT, |over| !*over),
        );
    }
}
