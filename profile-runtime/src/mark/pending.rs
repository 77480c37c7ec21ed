//! The list of marked futures that are suspended, for `threads`.

use std::sync::{Arc, Mutex, Weak};

use crate::lock;
use crate::sys::word::Word;
use crate::sys::{clock, in_forked_child};
use crate::thread_state::own_work;
use crate::thread_state::record::Record;

/// Times are in ticks.
pub struct Pending {
    pub mark: u32,
    pub labels: u32,
    /// When it was first seen to suspend.
    pub since: u64,
    pub last_poll: Word,
}

/// Threads add to different lists.
static LISTS: [Mutex<Vec<Weak<Pending>>>; 16] = [const { Mutex::new(Vec::new()) }; 16];

impl Pending {
    /// Follows a poll of the future that owns `listing`.
    pub(super) fn update(listing: &mut Option<Arc<Self>>, mark: u32, record: &Record, done: bool) {
        let _own = own_work();
        if done || in_forked_child() {
            *listing = None;
            return;
        }
        let now = clock::ticks();
        let add = || {
            let labels = record.labels.get() as u32;
            let pending = Arc::new(Self {
                mark,
                labels,
                since: now,
                last_poll: Word::new(now),
            });
            let mut list = lock(&LISTS[record.tid.get() as usize % LISTS.len()]);
            if list.len() == list.capacity() {
                list.retain(|it| it.strong_count() != 0);
                let live = list.len();
                list.reserve(live + 16);
            }
            list.push(Arc::downgrade(&pending));
            pending
        };
        listing.get_or_insert_with(add).last_poll.set(now);
    }
}

pub fn all() -> Vec<Arc<Pending>> {
    let of = |list| {
        lock::<Vec<Weak<_>>>(list)
            .iter()
            .filter_map(Weak::upgrade)
            .collect::<Vec<_>>()
    };
    LISTS.iter().flat_map(of).collect()
}
