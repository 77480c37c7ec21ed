//! A call that is suspended and resumed, on any threads: a marked future, a `mark!` that is held
//! across an `.await`, or a span.
//!
//! Each has a cell in a pool, where the collector finds those that are unfinished. A wait between
//! two runs is counted once, by whoever takes it out of the cell: the next run or the collector.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::*};

use super::pool::Pool;
use super::stats::{Run, Stats};
use super::timer::Timer;
use super::usage::{SharedUsage, Usage};
use super::{edges, mode, tables};
use crate::sys::clock;
use crate::sys::word::Word;
use crate::thread_state::record::Record;

/// The states of a cell. Any other is that of a call that waits, and is the time from which the wait
/// is not yet counted.
const FREE: u64 = 0;
const NEW: u64 = 1;
const RUNNING: u64 = 2;

/// It is counted, and is not recursive.
const TIMED: u64 = 1;
/// It is a slice on a track of futures.
const TRACED: u64 = 1 << 1;
/// It is a marked future that has been suspended.
const FUTURE: u64 = 1 << 2;
const BLOCK: u64 = 1 << 3;
/// It lasts only until its last run, so nobody knows that it waits until it runs again.
const SPAN: u64 = 1 << 4;

/// Written by the thread that runs the call, but for `state`. Times are in ticks.
#[derive(Default)]
#[repr(C, align(64))]
pub struct Resumable {
    state: AtomicU64,
    /// Stored after the fields that the collector reads by it.
    flags: AtomicU64,
    number: Word,
    slot: Word,
    start: Word,
    /// The end of its last run, and the thread of that run or the present one.
    pub last_run: Word,
    tid: Word,
    /// Nonzero if its run is the open one of its thread's stats.
    is_open: Word,
    began: SharedUsage,
    pub mark: Word,
    pub labels: Word,
    /// For its owner to use.
    pub link: Word,
}

static POOL: Pool<Resumable> = Pool::new();

thread_local! {
    /// The cell that the thread gave up last, which is likely to be free and in its cache.
    static SPARE: Cell<Option<&'static Resumable>> = const { Cell::new(None) };
}

/// How a thread came into a call.
#[derive(PartialEq)]
pub enum Entry {
    First,
    Again,
    /// The call is running already.
    Alongside,
}

impl Resumable {
    /// A call of `mark` that has not begun.
    #[inline]
    pub fn new(mark: u32) -> &'static Self {
        let claim = |it: &Self| {
            it.state.load(Relaxed) == FREE
                && it
                    .state
                    .compare_exchange(FREE, NEW, Acquire, Relaxed)
                    .is_ok()
        };
        let call = SPARE.get().filter(|it| claim(it)).unwrap_or_else(|| {
            let (number, call) = POOL.find(claim);
            call.number.set(number.into());
            call
        });
        call.mark.set(mark.into());
        call.link.set(0);
        call
    }

    /// Never 0.
    #[inline]
    pub fn number(&self) -> u32 {
        self.number.get() as u32
    }

    #[inline]
    pub fn numbered(number: u32) -> Option<&'static Self> {
        (number != 0).then(|| POOL.cells.get(number))
    }

    #[inline(always)]
    fn has(&self, flags: u64) -> bool {
        self.flags.load(Relaxed) & flags != 0
    }

    /// The calling thread's stats, if the call is timed.
    #[inline(always)]
    pub fn stats(&self) -> Option<&'static Stats> {
        self.has(TIMED)
            .then(|| tables::stats(self.slot.get() as u32))
    }

    /// Takes over a marked future whose first poll has left it pending. `first` is that poll's
    /// timer and start, or `None` if it came before the recording.
    pub fn of_future(mark: u32, first: Option<(Timer, u64)>, record: &Record) -> &'static Self {
        let (call, now) = (Self::new(mark), clock::ticks());
        let (mut flags, mut start) = (FUTURE, now);
        if let Some((timer, traced_start)) = first {
            call.slot.set(timer.slot().into());
            if timer.is_traced() {
                (flags, start) = (flags | TRACED, traced_start);
            }
            if let Some(timed_start) = timer.suspend(now) {
                (flags, start) = (flags | TIMED, timed_start);
            }
        }
        call.start.set(start);
        call.tid.set(record.tid.get());
        call.labels.set(record.labels.get());
        call.last_run.set(now);
        call.flags.store(flags, Release);
        call.state.store(now, Release);
        call
    }

    /// Begins a block and its first run, unless there is nothing to count or trace.
    pub fn of_block(mark: u32, record: &Record) -> Option<&'static Self> {
        let (mode, slot) = mode::for_call(mode::get(), record, mark);
        let call = (mode & (mode::TIME | mode::TRACE) != 0).then(|| Self::new(mark))?;
        call.state.store(RUNNING, Relaxed);
        let traced = if mode & mode::TRACE != 0 { TRACED } else { 0 };
        call.begin(BLOCK | traced, record, mode, slot);
        Some(call)
    }

    /// Follows an [`Entry::First`]. Returns the time, if it was read.
    #[cfg(feature = "tracing")]
    #[inline(always)]
    pub fn begin_span(&self, record: &Record, mode: u32, slot: u32) -> Option<u64> {
        (mode & mode::TIME != 0).then(|| self.begin(SPAN, record, mode, slot))
    }

    #[inline(always)]
    fn begin(&self, mut flags: u64, record: &Record, mode: u32, slot: u32) -> u64 {
        let stats = (mode & mode::TIME != 0).then(|| tables::stats(slot));
        let stats = stats.filter(|it| {
            it.count_call();
            !it.is_open() || flags & BLOCK != 0 && it.has_open(Run::Block)
        });
        flags |= if stats.is_some() { TIMED } else { 0 };
        let now = clock::ticks();
        self.slot.set(slot.into());
        self.start.set(now);
        self.last_run.set(now);
        self.flags.store(flags, Release);
        stats.inspect(|stats| self.open_run(stats, record, now));
        now
    }

    /// Begins a later run. Also returns the time, if it was read.
    #[inline(always)]
    pub fn resume(&self, record: &Record) -> (Entry, Option<u64>) {
        let waited_from = match self.state.swap(RUNNING, AcqRel) {
            NEW => return (Entry::First, None),
            RUNNING => return (Entry::Alongside, None),
            ticks => ticks,
        };
        let now = self.stats().map(|stats| {
            let now = clock::ticks();
            stats.add_idle(now.saturating_sub(waited_from));
            self.open_run(stats, record, now);
            now
        });
        (Entry::Again, now)
    }

    #[inline(always)]
    fn open_run(&self, stats: &Stats, record: &Record, now: u64) {
        let (began, opens) = (Usage::at(now), !stats.is_open());
        self.began.set(began);
        self.tid.set(record.tid.get());
        self.is_open.set(opens.into());
        if opens {
            stats.open(
                if self.has(BLOCK) {
                    Run::Block
                } else {
                    Run::Resumed
                },
                1,
                began,
            );
        }
    }

    /// Ends the present run. Returns the time, if it was read.
    #[inline(always)]
    pub fn suspend(&self) -> Option<u64> {
        let now = self.has(TIMED | TRACED | FUTURE).then(clock::ticks);
        if let (Some(stats), Some(now)) = (self.stats(), now) {
            if self.is_open.get() != 0 {
                stats.close();
            }
            stats.add_run(Usage::at(now).since(self.began.get()));
        }
        self.last_run.set(now.unwrap_or(0));
        self.state.store(now.unwrap_or(u64::MAX), Release);
        now
    }

    /// If the call waits, takes the part of the wait up to `now` that is not yet counted.
    pub fn take_wait(&self, now: u64) -> u64 {
        let advance = |from| (from > RUNNING && from < now).then_some(now);
        let from = self.state.fetch_update(AcqRel, Acquire, advance);
        from.map_or(0, |from| now - from)
    }

    /// Ends the call with its last run, which is over. From then on it counts nothing.
    #[inline(always)]
    pub fn end(&self) {
        let (start, end) = (self.start.get(), self.last_run.get());
        let (stats, is_traced) = (self.stats(), self.has(TRACED));
        self.flags.store(0, Release);
        stats.inspect(|it| it.add_broken(end.saturating_sub(start)));
        if is_traced {
            edges::task(self.slot.get() as u32, start, end);
        }
    }

    /// Gives up the cell of a call that has ended.
    #[inline(always)]
    pub fn release(&'static self) {
        self.state.store(FREE, Release);
        SPARE.set(Some(self));
    }
}

/// A timed call that has begun and not ended, as the collector sees it.
pub struct Unfinished {
    pub tid: u32,
    pub slot: u32,
    /// The ticks since it began.
    pub age: u64,
    /// `None` for a span, whose wait counts only if it runs again.
    pub waiting: Option<&'static Resumable>,
}

/// `now` is the time.
pub fn unfinished(now: u64) -> impl Iterator<Item = Unfinished> {
    POOL.cells.iter().filter_map(move |call| {
        let flags = Some(call.flags.load(Acquire)).filter(|it| it & TIMED != 0)?;
        let is_left = flags & SPAN != 0 && call.state.load(Relaxed) != RUNNING;
        let until = if is_left { call.last_run.get() } else { now };
        Some(Unfinished {
            tid: call.tid.get() as u32,
            slot: call.slot.get() as u32,
            age: until.saturating_sub(call.start.get()),
            waiting: (flags & SPAN == 0).then_some(call),
        })
    })
}

/// The marked futures that have been suspended and have not ended, each with its start.
pub fn futures() -> impl Iterator<Item = (&'static Resumable, u64)> {
    let all = POOL.cells.iter();
    all.filter(|it| it.flags.load(Acquire) & FUTURE != 0)
        .map(|it| (it, it.start.get()))
}
