//! CPU sampling. Each thread has a timer on its own CPU clock, so only a running thread is ever
//! signalled. Above the kernel's tick rate, a perf event takes the samples in user mode.

mod perf;
mod signal;
mod timer;

use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::capture::event::{Event, What};
use crate::lock;
use crate::sys::{clock, loader, os};
use crate::thread_state::counters::Progress;
use crate::thread_state::local::Local;
use crate::thread_state::{ON_RECORD, own_threads, program_threads, record_of};
use perf::PerfEvent;
use signal::Purpose;
pub use signal::is_our_signal;
use timer::Timer;

/// The time between samples, or 0 while nothing samples.
static PERIOD_NS: AtomicU64 = AtomicU64::new(0);
/// The timers' interval, which may be shorter.
static INTERVAL_NS: AtomicU64 = AtomicU64::new(0);
/// Counts the times that all timers were set anew.
static STARTS: AtomicU64 = AtomicU64::new(0);
static CHORE_TIMER: Mutex<Option<Timer>> = Mutex::new(None);
static SAMPLER: Mutex<Option<Sampler>> = Mutex::new(None);

impl Progress {
    /// The calling thread's CPU clock. Reading it is a system call, so it is mostly worked out
    /// from the `expiries` of a timer that takes all of the thread's samples.
    fn cpu_ns(&self, expiries: Option<u64>) -> u64 {
        let starts = STARTS.load(Relaxed);
        let is_due =
            self.starts.replace(starts) != starts || self.samples.add(1).is_multiple_of(32);
        match expiries.filter(|_| !is_due) {
            Some(expiries) => self.cpu_ns.add(expiries * INTERVAL_NS.load(Relaxed)),
            None => {
                self.cpu_ns.set(clock::thread_cpu_ns(0).unwrap_or(0));
                self.cpu_ns.get()
            }
        }
    }
}

struct Sampler {
    period: Duration,
    uses_perf: bool,
    /// In a loaded library, a thread's first use of thread-locals allocates, which a signal handler
    /// must not do. There, only threads that have run our code are sampled.
    finds_threads: bool,
    threads: FxHashMap<u32, Engines>,
    /// Threads that began to exit since the last search, and that `/proc` may still list.
    leaving: FxHashSet<u32>,
}

struct Engines {
    _timer: Timer,
    _perf: Option<PerfEvent>,
}

impl Sampler {
    /// A thread that can't have a timer goes unsampled.
    fn arm(&mut self, tid: u32, first: Duration) -> io::Result<()> {
        self.threads.remove(&tid);
        let perf = self
            .uses_perf
            .then(|| PerfEvent::open(tid, self.period).ok())
            .flatten();
        let interval = Duration::from_nanos(INTERVAL_NS.load(Relaxed));
        let purpose = if perf.is_some() {
            Purpose::KernelSamples
        } else {
            Purpose::Samples
        };
        let timer = Timer::start(tid, first, interval, signal::cookie(purpose))?;
        self.threads.insert(
            tid,
            Engines {
                _timer: timer,
                _perf: perf,
            },
        );
        Ok(())
    }

    fn adopt(&mut self, tid: u32) -> io::Result<()> {
        let cpu_ns = clock::thread_cpu_ns(tid).ok_or_else(io::Error::last_os_error)?;
        Event::bare(
            What::Armed {
                cpu_ns,
                spawn_site: 0,
            },
            tid,
        )
        .send();
        self.arm(tid, self.period)
    }

    fn find_threads(&mut self) {
        let live: FxHashSet<u32> = program_threads().into_iter().collect();
        self.threads.retain(|&tid, _| {
            // A thread of ours may have been found before it had declared itself.
            let is_unlisted =
                || clock::thread_cpu_ns(tid).is_some() && !crate::thread_state::is_own_thread(tid);
            let lives = live.contains(&tid) || is_unlisted();
            if !lives {
                Event::bare(What::Exited { cpu_ns: 0 }, tid).send();
            }
            lives
        });
        let leaving = std::mem::take(&mut self.leaving);
        for &tid in live.difference(&leaving) {
            let has_record = || record_of(tid).tid.get() != 0;
            if (self.finds_threads || has_record()) && !self.threads.contains_key(&tid) {
                _ = self.adopt(tid);
            }
        }
    }
}

/// Samples every thread at `hz`, in place of any earlier rate. Returns the engine's name.
pub fn start(hz: u32) -> io::Result<&'static str> {
    signal::install();
    let period = Duration::from_secs(1) / hz.max(1);
    let uses_perf = period < os::kernel_tick() * 9 / 10 && perf::is_usable();
    let finds_threads = !loader::we_are_in_a_library();
    if !finds_threads {
        ON_RECORD.get_or_init(|| adopt_caller);
    }

    let mut sampler = lock(&SAMPLER);
    let threads = FxHashMap::default();
    let sampler = sampler.get_or_insert(Sampler {
        period,
        uses_perf,
        finds_threads,
        threads,
        leaving: FxHashSet::default(),
    });
    (sampler.period, sampler.uses_perf) = (period, uses_perf);
    // A thread seldom runs for the whole of a tick, so a timer of just that length would skip some.
    let interval = period / if period <= os::kernel_tick() { 4 } else { 1 };
    INTERVAL_NS.store(interval.as_nanos() as u64, Relaxed);
    STARTS.fetch_add(1, Relaxed);
    PERIOD_NS.store(period.as_nanos() as u64, Relaxed);
    for tid in sampler.threads.keys().copied().collect::<Vec<_>>() {
        _ = sampler.arm(tid, period);
    }
    sampler.find_threads();
    // Without `/proc`, the caller is the only thread that we know of.
    let caller = Local::get().tid();
    if !sampler.threads.contains_key(&caller) && !crate::thread_state::is_own_thread(caller) {
        sampler.adopt(caller)?;
    }
    Ok(if uses_perf {
        "perf events and CPU timers"
    } else {
        "CPU timers"
    })
}

fn adopt_caller(local: &Local) {
    if let Some(sampler) = &mut *lock(&SAMPLER)
        && !sampler.threads.contains_key(&local.tid())
        && !own_threads::is_own_thread(local.tid())
    {
        _ = sampler.adopt(local.tid());
    }
}

/// How many threads go unsampled because we are in a library and they have run none of our code.
pub fn skipped_threads() -> usize {
    let sampler = lock(&SAMPLER);
    let Some(sampler) = sampler.as_ref().filter(|it| !it.finds_threads) else {
        return 0;
    };
    let is_skipped =
        |tid: &u32| !sampler.threads.contains_key(tid) && !sampler.leaving.contains(tid);
    program_threads().into_iter().filter(is_skipped).count()
}

pub fn stop() {
    let mut sampler = lock(&SAMPLER);
    PERIOD_NS.store(0, Relaxed);
    *sampler = None;
}

/// Turns on or off a timer that interrupts the calling thread now and then while it runs, so that
/// background work gets done where nothing samples.
pub fn tick_for_chores(on: bool) {
    const EVERY: Duration = Duration::from_millis(20);
    let mut timer = lock(&CHORE_TIMER);
    if on != timer.is_some() {
        on.then(signal::install);
        let start = || {
            Timer::start(
                Local::get().tid(),
                EVERY,
                EVERY,
                signal::cookie(Purpose::Chores),
            )
            .ok()
        };
        *timer = on.then(start).flatten();
    }
}

/// In a daemon, which has none of its parent's timers. Their numbers may now be the program's.
pub fn forget_parents_timers() {
    PERIOD_NS.store(0, Relaxed);
    std::mem::forget((lock(&SAMPLER).take(), lock(&CHORE_TIMER).take()));
}

/// The name of the sampling signal, if the program has put a handler in the place of ours.
pub fn lost_signal() -> Option<&'static str> {
    (!signal::is_still_ours()).then_some("SIGURG")
}

#[inline]
pub(super) fn is_sampling() -> bool {
    PERIOD_NS.load(Relaxed) != 0
}

/// Picks up the threads whose start went unseen, and lets go of those whose exit did.
pub fn find_threads() {
    if let Some(sampler) = &mut *lock(&SAMPLER) {
        sampler.find_threads();
    }
}

/// Called on a new thread, before any of the program's code.
pub(super) fn thread_starts(local: &Local, spawn_site: u64) {
    let began = clock::thread_cpu_ns(0).unwrap_or(0);
    crate::thread_state::tidy_up_at_exit();
    if let Some(sampler) = &mut *lock(&SAMPLER) {
        local.cpu.newborn.set(1);
        // The first tick samples it, however short its life.
        _ = sampler.arm(local.tid(), Duration::from_micros(5));
        let cpu_ns = own_threads::claim_cpu_since(began);
        Event::bare(What::Armed { cpu_ns, spawn_site }, local.tid()).send();
    }
}

pub fn thread_exits(local: &Local) {
    let engines = lock(&SAMPLER).as_mut().and_then(|sampler| {
        sampler.leaving.insert(local.tid());
        sampler.threads.remove(&local.tid())
    });
    if let Some(engines) = engines {
        let cpu_ns = clock::thread_cpu_ns(0).unwrap_or(0);
        drop(engines);
        own_threads::claim_cpu_since(cpu_ns);
        let what = What::Exited { cpu_ns };
        let context = crate::capture::event::Context::current(local);
        Event {
            context,
            ..Event::bare(what, 0)
        }
        .send();
    }
}
