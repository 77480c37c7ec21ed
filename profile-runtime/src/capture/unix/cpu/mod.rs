//! CPU sampling through the `pprof` crate.
//!
//! It counts samples by stack, and a thread of ours turns new counts into events. So a sample has
//! no time of its own. What its blocklist drops is missing here, and shows as `[unsampled]`.

mod signal;
mod tag;

use std::collections::HashMap;
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use pprof::{ProfilerGuard, ProfilerGuardBuilder, UnresolvedReport};

use crate::capture::event::{Engine, Event, What};
use crate::capture::queue::QUEUE;
use crate::capture::unwind::Walk;
use crate::lock;
use crate::sys::clock;
use crate::sys::notify::{Notify, wait_until};
use crate::thread_state::Worker;
pub use signal::thread_exits;

/// Whether a sample says when it was taken.
pub const TIMES_SAMPLES: bool = false;

/// Unwinding from inside these could deadlock or crash. Each is a part of a library's path.
const BLOCKLIST: [&str; 10] = [
    "/libc.so",
    "/libc-2.",
    "/libgcc_s",
    "/libpthread",
    "/libunwind",
    "/ld-linux",
    "linux-vdso",
    "/usr/lib/system/",
    "/usr/lib/dyld",
    "/usr/lib/libc++abi",
];
const HARVEST_EVERY: Duration = Duration::from_secs(2);
/// Counts only ever grow, and spill into a file, until sampling begins anew.
const MAX_STACKS: usize = 8192;
const MAX_SAMPLES: isize = 1 << 20;

static WORKER: Mutex<Option<Worker>> = Mutex::new(None);
static WAKE: Notify = Notify::new();
static SAMPLING: AtomicBool = AtomicBool::new(false);
/// Harvests asked for, and the last of them that is complete.
static ASKED: AtomicU64 = AtomicU64::new(0);
static DONE: AtomicU64 = AtomicU64::new(0);

struct Sampler {
    hz: u32,
    /// `None` if beginning anew has failed.
    guard: Option<ProfilerGuard<'static>>,
    /// The counts that have been sent.
    sent: UnresolvedReport,
    reader: tag::Reader,
}

fn begin(hz: u32) -> io::Result<ProfilerGuard<'static>> {
    if cfg!(target_feature = "crt-static") {
        return Err(io::Error::other(
            "pprof can't keep out of a libc that is linked statically",
        ));
    }
    if signal::is_taken() {
        return Err(io::Error::other("the program has taken SIGPROF for itself"));
    }
    tag::forget_all();
    let builder = ProfilerGuardBuilder::default().frequency(hz as _);
    let guard = builder
        .blocklist(&BLOCKLIST)
        .build()
        .map_err(io::Error::other)?;
    signal::go_first();
    Ok(guard)
}

impl Sampler {
    /// Reading the counts recurses thousands of calls deep, so it is left to a thread of ours.
    fn harvest(&mut self) {
        let report = self.guard.as_ref().map(|it| it.report().build_unresolved());
        let Some(Ok(report)) = report else { return };
        for (sample, count) in &report.data {
            let new = count - self.sent.data.get(sample).unwrap_or(&0);
            if new > 0 {
                let frames = sample.frames.iter().map(|it| it.ip().addr() as u64);
                self.send(&frames.collect::<Vec<_>>(), new);
            }
        }
        let is_large = report.data.len() > MAX_STACKS
            || report.data.values().sum::<isize>() > MAX_SAMPLES
            || tag::is_filling_up();
        self.sent = report;
        if is_large && lost_signal().is_none() {
            self.guard = None;
            self.sent.data = HashMap::new();
            self.guard = begin(self.hz).ok();
        }
    }

    fn send(&self, addresses: &[u64], samples: isize) {
        let Some((context, interrupted)) = self.reader.read(addresses) else {
            return;
        };
        let frames = interrupted.iter().enumerate().filter(|it| *it.1 != 0);
        let frames: Vec<_> = frames
            .map(|(depth, it)| it - u64::from(depth != 0))
            .collect();
        let event = Event {
            what: What::Cpu {
                cpu_ns: 0,
                period_ns: 1_000_000_000 / u64::from(self.hz),
                engine: Engine::Counted,
            },
            ticks: clock::ticks(),
            context,
            walk: Walk::of(&frames, addresses.len() < pprof::MAX_DEPTH),
        };
        for _ in 0..samples {
            QUEUE.wait_for_room();
            event.send();
        }
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        signal::keeping_programs_handler(|| self.guard = None);
    }
}

/// Samples the process at `hz`, in place of any earlier rate. Returns the engine's name.
pub fn start(hz: u32) -> io::Result<&'static str> {
    flush();
    stop();
    let mut sampler = Sampler {
        hz: hz.max(1),
        reader: tag::Reader::new().ok_or_else(|| io::Error::other("stacks can't be unwound"))?,
        guard: Some(begin(hz.max(1))?),
        sent: UnresolvedReport {
            data: HashMap::new(),
            timing: Default::default(),
        },
    };
    let chore = Box::new(move || {
        let asked = ASKED.load(SeqCst);
        sampler.harvest();
        DONE.store(asked, SeqCst);
        HARVEST_EVERY
    });
    *lock(&WORKER) = Some(Worker::start("profiled-cpu", &WAKE, HARVEST_EVERY, chore)?);
    SAMPLING.store(true, SeqCst);
    Ok("the pprof crate")
}

/// This sampler leaves out no thread on purpose.
pub fn skipped_threads() -> usize {
    0
}

pub fn stop() {
    SAMPLING.store(false, SeqCst);
    *lock(&WORKER) = None;
}

/// Puts every sample so far on the queue.
pub fn flush() {
    if SAMPLING.load(SeqCst) {
        let ours = ASKED.fetch_add(1, SeqCst) + 1;
        WAKE.notify();
        let done = || DONE.load(SeqCst) >= ours || !SAMPLING.load(SeqCst);
        wait_until(Duration::from_secs(5), done);
    }
}

/// One timer serves all threads.
pub fn find_threads() {}

/// The name of the sampling signal, if the program has put a handler in the place of ours.
pub fn lost_signal() -> Option<&'static str> {
    signal::is_taken().then_some("SIGPROF")
}
