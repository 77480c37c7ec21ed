//! Finds who held a lock during a wait.
//!
//! A waiter in a queue is woken by the last holder only, but has waited for all of them. So each
//! release is linked to the one before it, and a wait is split along that chain.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::capture::event::Waitable;
use crate::collect::stack::Stack;

/// Releases that are remembered. A wait longer than they reach back goes to the oldest in its chain.
const MAX_RELEASES: usize = 1 << 14;

struct Release {
    ticks: u64,
    stack: Arc<Stack>,
    /// The number of the release before it, of the same address.
    on_same_address: Option<u64>,
    /// The number of the release that last woke this one's thread from a futex of its own. Where
    /// each waiter has its own futex, that is the only trace of the lock.
    woke_its_thread: Option<u64>,
}

/// Takes releases and waits in the order of their ends.
#[derive(Default)]
pub struct Holders {
    releases: VecDeque<Release>,
    /// The number of `releases[0]`.
    first: u64,
    latest_by_address: FxHashMap<u64, u64>,
    waker_by_thread: FxHashMap<u32, u64>,
}

impl Holders {
    pub fn released(&mut self, tid: u32, on: u64, ticks: u64, stack: Arc<Stack>) {
        if self.releases.len() == MAX_RELEASES {
            self.releases.drain(..MAX_RELEASES / 2);
            self.first += MAX_RELEASES as u64 / 2;
            self.latest_by_address
                .retain(|_, number| *number >= self.first);
            self.waker_by_thread
                .retain(|_, number| *number >= self.first);
        }
        let number = self.first + self.releases.len() as u64;
        self.releases.push_back(Release {
            ticks,
            stack,
            on_same_address: self.latest_by_address.insert(on, number),
            woke_its_thread: self.waker_by_thread.get(&tid).copied(),
        });
    }

    /// The holders of a wait from `start` to `end`, each with its ticks. Empty if nobody released
    /// the lock meanwhile.
    pub fn blame(
        &mut self,
        tid: u32,
        on: u64,
        waitable: Waitable,
        start: u64,
        end: u64,
    ) -> Vec<(&Arc<Stack>, u64)> {
        let during = |number: Option<u64>| {
            let release = self
                .releases
                .get(number?.checked_sub(self.first)? as usize)?;
            (release.ticks > start).then_some(release)
        };
        let last = self.latest_by_address.get(&on).copied();
        let mut next = during(last);
        match last.filter(|_| next.is_some() && waitable == Waitable::OwnFutex) {
            Some(number) => self.waker_by_thread.insert(tid, number),
            None => self.waker_by_thread.remove(&tid),
        };
        let (mut parts, mut until) = (Vec::<(&Arc<Stack>, u64)>::new(), end);
        while let Some(release) = next {
            next = during(match waitable {
                Waitable::OwnFutex => release.woke_its_thread,
                _ => release.on_same_address,
            });
            let from = next.map_or(start, |it| it.ticks).min(until);
            match parts.last_mut() {
                Some(part) if *part.0 == release.stack => part.1 += until - from,
                _ => parts.push((&release.stack, until - from)),
            }
            until = from;
        }
        parts
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capture::event::Context;

    /// Thread 1 holds a lock until tick 100. Threads 2 and 3 wait from 10, and hold it for 5 each.
    fn second_waiters_blame(waitable: Waitable, addresses: [u64; 2]) -> Vec<(&'static str, u64)> {
        let stack = |name| Stack::named(&Context::default(), name);
        let mut holders = Holders::default();
        holders.released(1, addresses[0], 100, stack("holder"));
        holders.blame(2, addresses[0], waitable, 10, 101);
        holders.released(2, addresses[1], 105, stack("waiter"));
        let parts = holders.blame(3, addresses[1], waitable, 10, 106);
        parts
            .iter()
            .map(|(stack, ticks)| (stack.head.root.unwrap(), *ticks))
            .collect()
    }

    #[test]
    fn the_holder_is_blamed_for_the_whole_queue() {
        let expected = [("waiter", 6), ("holder", 90)];
        assert_eq!(
            second_waiters_blame(Waitable::SharedFutex, [8, 8]),
            expected
        );
        assert_eq!(second_waiters_blame(Waitable::OwnFutex, [8, 16]), expected);
    }

    #[test]
    fn another_lock_is_not_blamed() {
        assert_eq!(
            second_waiters_blame(Waitable::SharedFutex, [8, 16]),
            [("waiter", 96)]
        );
    }
}
