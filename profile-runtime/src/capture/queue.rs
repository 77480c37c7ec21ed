//! The one queue from capture to the drain thread: many writers, one reader, in one total order.
//!
//! Writers run in signal handlers and hooks: they only use atomics and the futex system call.

use std::time::Duration;

use super::backpressure::{DRAIN, Stall};
use crate::sys::notify::wait_until;
use crate::sys::sync::atomic::{AtomicU64, Ordering::*};
use crate::sys::sync::{array, const_init};

const_init! {
    /// 8 MiB of address space. An empty queue starts again from the front, so little of it is touched.
    pub static QUEUE: Queue<{ 1 << 20 }> = Queue::new();
    /// Events that found no room, since the reader last looked.
    pub static LOST: AtomicU64 = AtomicU64::new(0);
}

/// The backlog, in words, at which the reader is woken.
const WAKE_AT: u32 = 1 << 15;

/// `WORDS` is a power of two.
pub struct Queue<const WORDS: usize> {
    /// Words ever reserved (high half) and ever read (low half), so that both can be reset at once.
    ends: AtomicU64,
    /// Each entry is its length, stored last, and then its words. Free words are zero.
    words: [AtomicU64; WORDS],
}

fn ends(packed: u64) -> (u32, u32) {
    ((packed >> 32) as u32, packed as u32)
}

fn pack(head: u32, tail: u32) -> u64 {
    u64::from(head) << 32 | u64::from(tail)
}

impl<const WORDS: usize> Queue<WORDS> {
    const_init! {
        const fn new() -> Self {
            Self {
                ends: AtomicU64::new(0),
                words: array![AtomicU64::new(0); WORDS],
            }
        }
    }

    fn word(&self, at: u32) -> &AtomicU64 {
        &self.words[at as usize % WORDS]
    }

    /// `length` words as two slices: those up to the end of the buffer, and those that wrap.
    fn span(&self, start: u32, offset: usize, length: usize) -> [&[AtomicU64]; 2] {
        let (back, front) = self.words.split_at((start as usize + offset) % WORDS);
        let (front, rest) = (
            &front[..length.min(front.len())],
            length.saturating_sub(front.len()),
        );
        [front, &back[..rest.min(back.len())]]
    }

    fn backlog(&self) -> usize {
        let (head, tail) = ends(self.ends.load(Relaxed));
        head.wrapping_sub(tail) as usize
    }

    /// Appends one entry made of both parts, or counts it as lost.
    pub fn push(&self, first: &[u64], second: &[u64]) -> bool {
        let length = (1 + first.len() + second.len()) as u32;
        let reserve = |packed| {
            let (head, tail) = ends(packed);
            let head = head.wrapping_add(length);
            (head.wrapping_sub(tail) as usize <= WORDS).then(|| pack(head, tail))
        };
        let Ok((start, tail)) = self.ends.fetch_update(Acquire, Relaxed, reserve).map(ends) else {
            LOST.fetch_add(1, Relaxed);
            return false;
        };
        for (offset, part) in [(1, first), (1 + first.len(), second)] {
            let [front, back] = self.span(start, offset, part.len());
            for (words, values) in [(front, part), (back, &part[front.len()..])] {
                words
                    .iter()
                    .zip(values)
                    .for_each(|(word, &value)| word.store(value, Relaxed));
            }
        }
        self.word(start).store(length.into(), Release);
        if start.wrapping_sub(tail) >= WAKE_AT {
            DRAIN.notify();
        }
        true
    }

    /// Hands over each entry reserved before this call. There is one reader at a time.
    pub fn drain(&self, mut take: impl FnMut(&[u64])) {
        let (end, mut start) = ends(self.ends.load(Acquire));
        let mut entry = Vec::new();
        while start != end {
            // A writer may have been preempted before it finished.
            let written = || self.word(start).load(Acquire) != 0;
            if !wait_until(Duration::from_millis(200), written) {
                return self.release_up_to(start);
            }
            let length = self.word(start).load(Relaxed) as usize;
            entry.clear();
            for words in self.span(start, 0, length) {
                entry.extend(words.iter().map(|word| word.load(Relaxed)));
                words.iter().for_each(|word| word.store(0, Relaxed));
            }
            take(&entry[1..]);
            start = start.wrapping_add(length as u32);
            // Seldom, as writers contend for the same word.
            if start == end || start % 4096 < length as u32 {
                self.release_up_to(start);
            }
        }
    }

    fn release_up_to(&self, tail: u32) {
        let release = |packed| match ends(packed) {
            (head, _) if head == tail => Some(0),
            (head, _) => Some(pack(head, tail)),
        };
        _ = self.ends.fetch_update(Release, Relaxed, release);
    }

    /// Slows a writer that outruns the reader, leaving room for those that can't wait.
    pub fn wait_for_room(&self) {
        static STALL: Stall = Stall::new();
        STALL.wait_until(|| self.backlog() < WORDS / 2);
    }
}

#[cfg(all(test, loom))]
#[path = "../../../tests/models/src/queue.rs"]
mod model;

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_full_queue_refuses_and_an_emptied_one_takes_more() {
        let queue = Queue::<8>::new();
        assert!(queue.push(&[1, 2], &[0]) && queue.push(&[], &[4, 5]));
        assert!(!queue.push(&[6], &[]));
        let mut seen = Vec::new();
        queue.drain(|entry| seen.push(entry.to_vec()));
        assert_eq!(seen, [vec![1, 2, 0], vec![4, 5]]);
        assert!(queue.push(&[7; 7], &[]));
    }

    #[test]
    fn reading_goes_on_after_a_writer_was_held_up() {
        let queue = Queue::<8>::new();
        assert!(queue.push(&[1], &[]) && queue.push(&[2], &[]));
        let length = queue.words[2].swap(0, Relaxed);
        let mut seen = Vec::new();
        queue.drain(|entry| seen.push(entry[0]));
        queue.words[2].store(length, Relaxed);
        queue.drain(|entry| seen.push(entry[0]));
        assert_eq!(seen, [1, 2]);
    }

    #[test]
    fn entries_of_racing_writers_arrive_whole_and_in_order() {
        const EACH: u64 = 3000;
        let queue = Queue::<1024>::new();
        let mut next = [0; 3];
        std::thread::scope(|scope| {
            for writer in 0..3 {
                let queue = &queue;
                scope.spawn(move || {
                    for n in 0..EACH {
                        while !queue.push(&[writer, n], &vec![n; n as usize % 7]) {
                            std::thread::yield_now();
                        }
                    }
                });
            }
            while next != [EACH; 3] {
                queue.drain(|entry| {
                    let n = &mut next[entry[0] as usize];
                    assert_eq!(entry[1..], vec![*n; 1 + *n as usize % 7]);
                    *n += 1;
                });
                std::thread::yield_now();
            }
        });
    }
}
