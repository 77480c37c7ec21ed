//! Carries the begins and ends of traced calls, the *edges*, from the program's threads to the trace.
//!
//! An edge is one word. Each thread appends to a chunk of its own, and closes it when it is full;
//! the drain thread reads all chunks and recycles the closed ones. If [`MAX_FULL`] closed chunks are
//! unread, a thread that needs another waits for the drain thread. If that makes no progress, new
//! calls are left out of the trace and counted as lost.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::slots;
use crate::capture::backpressure::DRAIN;
use crate::capture::backpressure::Stall;
use crate::capture::queue::LOST;
use crate::lock;
use crate::sys::in_forked_child;
use crate::sys::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use crate::sys::sync::{Mutex, const_init};
use crate::sys::word::{Wide, Word};
use crate::thread_state::local::{Local, ThreadName};
use crate::thread_state::own_work;

const WORDS: usize = if cfg!(all(test, loom)) { 2 } else { 2040 };
/// Full chunks that may wait for the reader: 16 MiB.
const MAX_FULL: usize = 1024;
const WAKE_AT: usize = 64;

/// A word is a flag for an end, a slot, and the low bits of the ticks: over an hour's worth.
const TICK_BITS: u32 = 63 - slots::BITS;
const TICKS: u64 = (1 << TICK_BITS) - 1;
const END: u64 = 1 << 63;
/// In the place of an edge's word: a future's start and end follow, both in full.
const TASK: u64 = END | TICKS;

struct Chunk {
    /// Stored after the words that it covers.
    length: AtomicUsize,
    /// Set when the thread moves on.
    closed: AtomicBool,
    tid: Word,
    name: Wide,
    /// The reader's place.
    read: Word,
    /// In a box of their own, as a debug build would build them on a stack that may be small.
    words: Box<[Word]>,
}

struct Chunks {
    /// Being filled or not yet fully read, in the order that threads took them.
    in_use: Vec<Arc<Chunk>>,
    free: Vec<Arc<Chunk>>,
}

const_init! {
    static CHUNKS: Mutex<Chunks> = Mutex::new(Chunks {
        in_use: Vec::new(),
        free: Vec::new(),
    });
    /// Closed chunks that are not yet recycled.
    static FULL: AtomicUsize = AtomicUsize::new(0);
}

/// With no destructor, as a thread's other destructors may still make calls.
type Current = RefCell<ManuallyDrop<Option<Arc<Chunk>>>>;

thread_local!(static CURRENT: Current = const { RefCell::new(ManuallyDrop::new(None)) });

/// Whether there was room. If so, [`end`] must follow.
#[inline(always)]
pub(super) fn begin(slot: u32, ticks: u64) -> bool {
    write([u64::from(slot) << TICK_BITS | ticks & TICKS], true)
}

#[inline(always)]
pub(super) fn end(slot: u32, ticks: u64) {
    write([END | u64::from(slot) << TICK_BITS | ticks & TICKS], false);
}

pub(super) fn task(slot: u32, start: u64, end: u64) {
    write([TASK, slot.into(), start, end], true);
}

#[inline(always)]
fn write<const N: usize>(words: [u64; N], may_be_lost: bool) -> bool {
    // By value, so that the usual case keeps them in registers.
    #[cold]
    #[inline(never)]
    fn to_next<const N: usize>(words: [u64; N], may_be_lost: bool) -> bool {
        write_to_next(&words, may_be_lost)
    }
    append(&words) || to_next(words, may_be_lost)
}

/// Whether the calling thread's chunk had room.
#[inline(always)]
fn append(words: &[u64]) -> bool {
    let append = |current: &Option<Arc<Chunk>>| current.as_ref().is_some_and(|it| it.append(words));
    CURRENT.with(|it| it.try_borrow().is_ok_and(|it| append(&it)))
}

/// Returns the chunk to close: the old one, but `next` in a signal handler that interrupts [`append`].
fn replace_current(next: Option<Arc<Chunk>>) -> Option<Arc<Chunk>> {
    CURRENT.with(|it| match it.try_borrow_mut() {
        Ok(mut current) => std::mem::replace(&mut **current, next),
        Err(_) => next,
    })
}

impl Chunk {
    #[inline(always)]
    fn append(&self, words: &[u64]) -> bool {
        let length = self.length.load(Relaxed);
        let Some(room) = self.words.get(length..length + words.len()) else {
            return false;
        };
        room.iter().zip(words).for_each(|(to, &word)| to.set(word));
        self.length.store(length + words.len(), Release);
        true
    }
}

#[cold]
fn write_to_next(words: &[u64], may_be_lost: bool) -> bool {
    static STALL: Stall = Stall::new();
    if in_forked_child() {
        return false;
    }
    let (_own, local) = (own_work(), Local::get());
    close_chunk();
    // Once nothing traces, nothing reads either.
    let is_read = super::mode::get() & (super::mode::TRACE | super::mode::GATED) != 0;
    if is_read && !STALL.wait_until(|| FULL.load(Relaxed) < MAX_FULL) && may_be_lost {
        LOST.fetch_add(1, Relaxed);
        return false;
    }
    let used = lock(&CHUNKS).free.pop();
    let chunk = used.unwrap_or_else(|| {
        Arc::new(Chunk {
            length: AtomicUsize::new(0),
            closed: AtomicBool::new(false),
            tid: Word::new(0),
            name: Wide::new(),
            read: Word::new(0),
            words: (0..WORDS).map(|_| Word::new(0)).collect(),
        })
    });
    chunk.tid.set(local.tid().into());
    chunk.name.set(local.name().0);
    lock(&CHUNKS).in_use.push(chunk.clone());
    let fits = chunk.append(words);
    close(replace_current(Some(chunk)));
    fits
}

/// Hands the calling thread's chunk to the reader for good.
pub(super) fn close_chunk() {
    close(replace_current(None));
}

fn close(chunk: Option<Arc<Chunk>>) {
    if let Some(chunk) = chunk {
        if FULL.fetch_add(1, Relaxed) >= WAKE_AT {
            DRAIN.notify();
        }
        chunk.closed.store(true, Release);
    }
}

/// What one word, or for a task a few, says. Times are in ticks.
pub enum Entry {
    Edge { slot: u32, ticks: u64, is_end: bool },
    Task { slot: u32, start: u64, end: u64 },
}

/// Some of one thread's entries, in order.
#[derive(Clone)]
pub struct Entries<'a> {
    words: std::slice::Iter<'a, Word>,
    /// A moment near all of them.
    near: u64,
}

impl Iterator for Entries<'_> {
    type Item = Entry;

    #[inline(always)]
    fn next(&mut self) -> Option<Entry> {
        let mut next = || self.words.next().map(Word::get);
        let word = next()?;
        if word == TASK {
            return Some(Entry::Task {
                slot: next()? as u32,
                start: next()?,
                end: next()?,
            });
        }
        let spare = 64 - TICK_BITS;
        let ahead = (word.wrapping_sub(self.near) << spare) as i64 >> spare;
        let (slot, ticks) = (
            ((word & !END) >> TICK_BITS) as u32,
            self.near.wrapping_add_signed(ahead),
        );
        Some(Entry::Edge {
            slot,
            ticks,
            is_end: word & END != 0,
        })
    }
}

/// Hands over all that has been written, `now` being the time. There is one reader at a time.
pub fn drain(now: u64, mut take: impl FnMut(u32, ThreadName, Entries<'_>)) {
    let in_use = lock(&CHUNKS).in_use.clone();
    let (mut done, mut emptied) = (Vec::new(), 0);
    for chunk in in_use {
        let closed = chunk.closed.load(Acquire);
        let length = chunk.length.load(Acquire);
        let unread = &chunk.words[chunk.read.replace(length as u64) as usize..length];
        if !unread.is_empty() {
            let entries = Entries {
                words: unread.iter(),
                near: now,
            };
            take(
                chunk.tid.get() as u32,
                ThreadName(chunk.name.get()),
                entries,
            );
        }
        if closed {
            chunk.length.store(0, Relaxed);
            chunk.read.set(0);
            done.push(chunk);
            emptied += 1;
        }
        if done.len() == WAKE_AT {
            recycle(&mut done);
        }
    }
    recycle(&mut done);
    // Spare chunks beyond what this round used are freed, so memory shrinks after a burst.
    lock(&CHUNKS).free.truncate(emptied);
}

/// `done` is in the order of `in_use`.
fn recycle(done: &mut Vec<Arc<Chunk>>) {
    let mut chunks = lock(&CHUNKS);
    let mut next = done.iter().peekable();
    chunks
        .in_use
        .retain(|chunk| next.next_if(|it| Arc::ptr_eq(it, chunk)).is_none());
    done.iter().for_each(|it| it.closed.store(false, Relaxed));
    FULL.fetch_sub(done.len(), Relaxed);
    chunks.free.append(done);
}

#[cfg(all(test, loom))]
#[path = "../../../tests/models/src/edges.rs"]
mod model;
