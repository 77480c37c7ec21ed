//! A forked child inherits our locks, perhaps held, and none of our threads. So it records nothing,
//! unless it turns out to be a daemon and no lock was held.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::*};
use std::thread::LocalKey;
use std::time::Duration;

use crate::sys::os::nap;

const STEP: Duration = Duration::from_micros(100);

static IN_CHILD: AtomicBool = AtomicBool::new(false);
/// Whether a lock of ours may be held by a thread that is gone.
static LOCKS_LOST: AtomicBool = AtomicBool::new(false);
static FORGET: std::sync::OnceLock<fn()> = std::sync::OnceLock::new();

/// Around what the child itself may need, such as the loader's lock. These sections are short.
static SHARED_STATE: Barrier = Barrier::new(&IN_SHARED_STATE, 2000);
/// Around the work of our threads, whose locks only a daemon needs. It may take long.
static OUR_WORK: Barrier = Barrier::new(&IN_OUR_WORK, 500);
/// How many of the [`MayHoldLocks`] that live are behind no barrier.
static UNGUARDED: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static IS_FORKING: Cell<bool> = const { Cell::new(false) };
    static IN_SHARED_STATE: Cell<bool> = const { Cell::new(false) };
    static IN_OUR_WORK: Cell<bool> = const { Cell::new(false) };
}

/// Keeps forks and some sections of code apart. Each wait is bounded, as either side may itself be
/// waiting for the other.
struct Barrier {
    forks: AtomicU32,
    sections: AtomicU32,
    is_inside: &'static LocalKey<Cell<bool>>,
    max_steps: u32,
}

impl Barrier {
    const fn new(is_inside: &'static LocalKey<Cell<bool>>, max_steps: u32) -> Self {
        Self {
            forks: AtomicU32::new(0),
            sections: AtomicU32::new(0),
            is_inside,
            max_steps,
        }
    }

    fn begin_fork(&self) {
        self.forks.fetch_add(1, SeqCst);
        for _ in (0..self.max_steps).take_while(|_| self.sections.load(SeqCst) != 0) {
            nap(STEP);
        }
    }

    /// `None` inside another section: one that made way for a fork would keep it waiting.
    fn enter(&'static self) -> Option<&'static Self> {
        if self.is_inside.replace(true) {
            return None;
        }
        self.sections.fetch_add(1, SeqCst);
        for _ in (0..2000).take_while(|_| self.forks.load(SeqCst) != 0) {
            self.sections.fetch_sub(1, SeqCst);
            nap(STEP);
            self.sections.fetch_add(1, SeqCst);
        }
        Some(self)
    }
}

/// A child that is forked while it lives takes none of our locks again.
pub struct MayHoldLocks(Option<&'static Barrier>);

impl MayHoldLocks {
    /// Forks wait a while for one that is `on_our_thread`, and it for them. The program's threads
    /// never wait for each other on our account.
    #[inline]
    pub fn new(on_our_thread: bool) -> Self {
        Self::behind(on_our_thread.then(|| OUR_WORK.enter()).flatten())
    }

    #[inline]
    fn behind(barrier: Option<&'static Barrier>) -> Self {
        if barrier.is_none() {
            UNGUARDED.fetch_add(1, SeqCst);
        }
        Self(barrier)
    }
}

impl Drop for MayHoldLocks {
    #[inline]
    fn drop(&mut self) {
        self.0.inspect(|it| it.is_inside.set(false));
        self.0
            .map_or(&UNGUARDED, |it| &it.sections)
            .fetch_sub(1, SeqCst);
    }
}

/// Runs `work` while no thread forks, for locks of libc's that a child would inherit held.
pub fn holding_off_forks<R>(work: impl FnOnce() -> R) -> R {
    let _locks = MayHoldLocks::behind(SHARED_STATE.enter());
    work()
}

/// Whether this process was forked from one that has recorded, or has had to [`give_up`]. If so,
/// take no lock of ours.
#[inline]
pub fn in_forked_child() -> bool {
    IN_CHILD.load(Relaxed)
}

/// Whether a thread is forking, and so may hold the lock of the private heap.
pub fn is_forking() -> bool {
    OUR_WORK.forks.load(SeqCst) != 0
}

/// Has `forget` called in each forked child. It may only touch atomics.
pub fn watch(forget: fn()) {
    FORGET.get_or_init(|| forget);
    extern "C" fn before() {
        // In this order, as our work may need the shared state before it can end.
        OUR_WORK.begin_fork();
        SHARED_STATE.begin_fork();
        #[cfg(not(portable))]
        crate::sys::private_heap::lock();
        IS_FORKING.set(true);
    }
    extern "C" fn in_child() {
        end_fork();
        let mut at_work = UNGUARDED.load(SeqCst);
        for barrier in [&OUR_WORK, &SHARED_STATE] {
            barrier.forks.store(0, SeqCst);
            at_work |= barrier.sections.swap(0, SeqCst);
        }
        LOCKS_LOST.fetch_or(at_work != 0, Relaxed);
        stop_collecting();
    }
    // SAFETY: the handlers only touch atomics and sleep, and their code stays loaded.
    unsafe { libc::pthread_atfork(Some(before), Some(end_fork), Some(in_child)) };
}

/// Gives up what the calling thread holds for its fork, if it is in the middle of one.
pub extern "C" fn end_fork() {
    if IS_FORKING.replace(false) {
        #[cfg(not(portable))]
        crate::sys::private_heap::unlock();
        SHARED_STATE.forks.fetch_sub(1, SeqCst);
        OUR_WORK.forks.fetch_sub(1, SeqCst);
    }
}

fn stop_collecting() {
    IN_CHILD.store(true, Relaxed);
    FORGET.get().inspect(|forget| forget());
}

/// Ends all profiling, after a thread of ours has been lost with whatever locks it held.
pub fn give_up() {
    LOCKS_LOST.store(true, Relaxed);
    stop_collecting();
}

/// Lets a forked child take our locks again. False if one of them may be held for ever.
pub fn resume_in_child() -> bool {
    !LOCKS_LOST.load(Relaxed) && IN_CHILD.swap(false, SeqCst)
}
