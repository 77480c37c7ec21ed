//! Sees threads wait and wake each other: through `syscall` for the futexes of std and
//! `parking_lot`, and through the pthread functions for C.
//!
//! A hook may run while an allocator holds its lock. So it may read clocks, unwind and write to the
//! queue, but never allocates or locks. It holds nothing to drop while the thread waits, as
//! cancellation unwinds through it.

use std::ffi::{c_int, c_long};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::*};
use std::time::Duration;

use super::{Hook, Unhookable, hooks};
use crate::capture::event::{self, Event, Waitable, What};
use crate::sys::{arch, clock};
use crate::thread_state::local::Local;
use crate::thread_state::{gate, own_work};

/// Waits of at least this many ticks are all recorded. 0 while nothing records them.
static MIN_WAIT: AtomicU64 = AtomicU64::new(0);
/// Nonzero if releases are recorded too.
static RELEASES: AtomicU32 = AtomicU32::new(0);
static REAL_SYSCALL: AtomicUsize = AtomicUsize::new(0);

/// A wait in progress. Claimed by its thread's id, and written by that thread alone.
#[repr(align(64))]
struct Slot {
    tid: AtomicU32,
    since: AtomicU64,
    waitable: AtomicU32,
    /// When a thread that tries this slot first last recorded a short wait.
    last_short: AtomicU64,
}

static SLOTS: [Slot; 4096] = [const {
    Slot {
        tid: AtomicU32::new(0),
        since: AtomicU64::new(0),
        waitable: AtomicU32::new(0),
        last_short: AtomicU64::new(0),
    }
}; 4096];
/// For the locks whose addresses lead here: in the low half how many threads wait, and in the high
/// half how many waits have been recorded.
static CONTENDERS: [AtomicU64; 4096] = [const { AtomicU64::new(0) }; 4096];
const RECORDED: u64 = 1 << 32;

/// For this long after a thread has recorded a short wait, its next has a lower chance.
const COOLING_NS: f64 = 2e6;
/// The most by which that divides the chance.
const MAX_THINNING: f64 = 64.0;

/// Starts or stops recording, of waits and, if the flag says so, of releases.
pub fn record(wanted: Option<(Duration, bool)>) {
    RELEASES.store(wanted.is_some_and(|it| it.1).into(), Relaxed);
    MIN_WAIT.store(wanted.map_or(0, |it| clock::to_ticks(it.0).max(1)), Relaxed);
}

/// The threads that are waiting now, the ticks at which they began, and what they wait on.
pub fn in_progress() -> impl Iterator<Item = (u32, u64, Waitable)> {
    SLOTS.iter().filter_map(|slot| {
        let (tid, since) = (slot.tid.load(Acquire), slot.since.load(Acquire));
        if tid == 0 || since == 0 {
            return None;
        }
        // A thread that is cancelled while it waits never gives up its slot.
        let lives = clock::thread_cpu_ns(tid).is_some();
        if !lives
            && slot
                .since
                .compare_exchange(since, 0, Relaxed, Relaxed)
                .is_ok()
        {
            _ = slot.tid.compare_exchange(tid, 0, Release, Relaxed);
        }
        let waitable = *event::WAITABLES.get(slot.waitable.load(Relaxed) as usize)?;
        lives.then_some((tid, since, waitable))
    })
}

#[inline(always)]
fn is_on() -> bool {
    MIN_WAIT.load(Relaxed) != 0 && !Local::get().does_own_work()
}

#[inline(always)]
fn wait<R>(on: usize, waitable: Waitable, real: impl FnOnce() -> R) -> R {
    if is_on() {
        timed(on, waitable, real).0
    } else {
        real()
    }
}

/// Also says whether the wait was recorded.
#[inline(always)]
fn timed<R>(on: usize, waitable: Waitable, real: impl FnOnce() -> R) -> (R, bool) {
    let (start, tid) = (clock::ticks(), Local::get().tid());
    let mut nearby = (0..8).map(|step| &SLOTS[(tid as usize + step * 509) % SLOTS.len()]);
    let slot = nearby.find(|it| it.tid.compare_exchange(0, tid, Acquire, Relaxed).is_ok());
    if let Some(slot) = slot {
        slot.waitable.store(waitable as u32, Relaxed);
        slot.since.store(start, Release);
    }
    let result = real();
    if let Some(slot) = slot {
        slot.since.store(0, Relaxed);
        slot.tid.store(0, Release);
    }
    (result, waited(on, waitable, start))
}

/// How many waits one that lasted from `start` to `end` stands for, if it is to be recorded.
///
/// One under `min_wait` is kept with a chance in proportion to its length, and less soon after
/// another. The chance is fixed before the draw, so totals are unbiased.
#[inline(always)]
fn sample(local: &Local, start: u64, end: u64) -> Option<f64> {
    let (ticks, min_wait) = (end.saturating_sub(start), MIN_WAIT.load(Relaxed));
    if ticks >= min_wait {
        return (min_wait != 0).then_some(1.0);
    }
    let last = &SLOTS[local.tid() as usize % SLOTS.len()].last_short;
    let since_ns = end.saturating_sub(last.load(Relaxed)) as f64 * clock::ns_per_tick();
    let chance =
        ticks as f64 / min_wait as f64 * (since_ns / COOLING_NS).clamp(1.0 / MAX_THINNING, 1.0);
    (local.random_fraction() <= chance).then(|| {
        last.store(end, Relaxed);
        1.0 / chance
    })
}

#[inline(never)]
fn waited(on: usize, waitable: Waitable, start: u64) -> bool {
    let (local, end) = (Local::get(), clock::ticks());
    let sampled = sample(local, start, end);
    if let Some(waits) = sampled {
        let _own = own_work();
        for gate in gate::all().iter().filter(|it| it.opened() > start) {
            let (gate, ticks) = (gate.bit(), gate.opened());
            Event::bare(What::Opened { gate, ticks }, 0).send();
        }
        let what = What::Waited {
            ticks: end.saturating_sub(start),
            on: on as u64,
            waitable,
            waits: waits as f32,
        };
        event::send_from_caller(local, what, end);
    }
    sampled.is_some()
}

/// Unwinds after the release, so as not to hold up the waiter.
#[inline(always)]
fn release<R>(on: usize, real: impl FnOnce() -> R, woke: impl FnOnce(&R) -> bool) -> R {
    if RELEASES.load(Relaxed) == 0 || !is_on() {
        return real();
    }
    let (ticks, result) = (clock::ticks(), real());
    if woke(&result) {
        released(on, ticks);
    }
    result
}

#[inline(never)]
fn released(on: usize, ticks: u64) {
    let _own = own_work();
    event::send_from_caller(Local::get(), What::Released { on: on as u64 }, ticks);
}

#[unsafe(naked)]
unsafe extern "C" fn syscall() {
    arch::divert_futex!(futex, REAL_SYSCALL)
}

/// Like `syscall` itself, this reads all six arguments however many the caller passed.
unsafe extern "C" fn futex(
    number: c_long,
    on: usize,
    operation: usize,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
) -> c_long {
    type Syscall = unsafe extern "C" fn(c_long, ...) -> c_long;
    // SAFETY: this is libc's `syscall`, with the arguments that the program meant for it.
    let real = || unsafe {
        std::mem::transmute::<usize, Syscall>(REAL_SYSCALL.load(Relaxed))(
            number, on, operation, a, b, c, d,
        )
    };
    match operation as c_int & !(libc::FUTEX_PRIVATE_FLAG | libc::FUTEX_CLOCK_REALTIME) {
        libc::FUTEX_WAIT_BITSET if a as u32 == u32::MAX => wait(on, Waitable::Parked, real),
        libc::FUTEX_WAIT_BITSET => contend(on, Waitable::SharedFutex, real),
        libc::FUTEX_WAIT => contend(on, Waitable::OwnFutex, real),
        libc::FUTEX_WAKE | libc::FUTEX_WAKE_BITSET if a as u32 == 1 => {
            unlock(on, real, |&woken| woken > 0)
        }
        // Readers that look parked are not counted among a lock's waiters, and are all woken at once.
        libc::FUTEX_WAKE | libc::FUTEX_WAKE_BITSET => release(on, real, |&woken| woken > 0),
        _ => real(),
    }
}

fn contenders(lock: usize) -> &'static AtomicU64 {
    &CONTENDERS[(lock >> 3 ^ lock >> 15) % CONTENDERS.len()]
}

/// A wait for what may be a lock. Only where there is one is a release worth its stack.
#[inline(always)]
fn contend<R>(lock: usize, waitable: Waitable, real: impl FnOnce() -> R) -> R {
    if !is_on() {
        return real();
    }
    contenders(lock).fetch_add(1, SeqCst);
    let (result, is_recorded) = timed(lock, waitable, real);
    let recorded = if is_recorded { RECORDED } else { 0 };
    contenders(lock).fetch_add(recorded.wrapping_sub(1), Relaxed);
    result
}

type TryLock<T> = unsafe extern "C" fn(*mut T) -> c_int;

/// Only a lock that can't be had at once is timed.
#[inline(always)]
fn acquire<T>(lock: *mut T, attempt: TryLock<T>, real: impl FnOnce() -> c_int) -> c_int {
    if MIN_WAIT.load(Relaxed) == 0 {
        return real();
    }
    // SAFETY: the program gave this lock to the blocking form of the same function.
    match unsafe { attempt(lock) } {
        libc::EBUSY => contend(lock.addr(), Waitable::Lock, real),
        result => result,
    }
}

/// A release needs no stack if its waiters have run on meanwhile, and none was recorded.
#[inline(always)]
fn unlock<R>(lock: usize, real: impl FnOnce() -> R, woke: impl FnOnce(&R) -> bool) -> R {
    let before = contenders(lock).load(SeqCst);
    let waiters = before % RECORDED;
    if waiters == 0 {
        return real();
    }
    release(lock, real, |result| {
        woke(result) && contenders(lock).load(Relaxed) != before - waiters
    })
}

type Mutex = libc::pthread_mutex_t;
type RwLock = libc::pthread_rwlock_t;

hooks! {
    pthread_hooks, real, "C-unwind";

    fn pthread_mutex_lock(lock: *mut Mutex) -> c_int {
        acquire(lock, libc::pthread_mutex_trylock, real)
    }
    fn pthread_mutex_timedlock(lock: *mut Mutex, deadline: usize) -> c_int {
        acquire(lock, libc::pthread_mutex_trylock, real)
    }
    fn pthread_mutex_unlock(lock: usize) -> c_int {
        unlock(lock, real, |&error| error == 0)
    }
    fn pthread_rwlock_rdlock(lock: *mut RwLock) -> c_int {
        acquire(lock, libc::pthread_rwlock_tryrdlock, real)
    }
    fn pthread_rwlock_wrlock(lock: *mut RwLock) -> c_int {
        acquire(lock, libc::pthread_rwlock_trywrlock, real)
    }
    fn pthread_rwlock_unlock(lock: usize) -> c_int {
        unlock(lock, real, |&error| error == 0)
    }
    fn pthread_cond_wait(condvar: usize, lock: usize) -> c_int {
        wait(condvar, Waitable::NoLock, real)
    }
    fn pthread_cond_timedwait(condvar: usize, lock: usize, deadline: usize) -> c_int {
        wait(condvar, Waitable::NoLock, real)
    }
    fn pthread_cond_clockwait(condvar: usize, lock: usize, clock: c_int, deadline: usize) -> c_int {
        wait(condvar, Waitable::NoLock, real)
    }
    fn pthread_barrier_wait(barrier: usize) -> c_int {
        wait(barrier, Waitable::NoLock, real)
    }
    fn pthread_join(thread: usize, result: usize) -> c_int {
        wait(thread, Waitable::NoLock, real)
    }
    fn sem_wait(semaphore: usize) -> c_int {
        wait(semaphore, Waitable::NoLock, real)
    }
    fn sem_timedwait(semaphore: usize, deadline: usize) -> c_int {
        wait(semaphore, Waitable::NoLock, real)
    }
}

pub fn install() -> Result<(), Unhookable> {
    let futex = Hook {
        name: c"syscall",
        ours: syscall as *const () as usize,
        real: &REAL_SYSCALL,
    };
    super::install([vec![futex], pthread_hooks()].concat())
}
