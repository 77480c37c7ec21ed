//! CPU sampling by a thread of ours, which stops each thread whose CPU clock has moved.

mod thread;
mod unwinder;

use std::io;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use crate::capture::event::{Engine, Event, What};
use crate::capture::unwind::Walk;
use crate::lock;
use crate::sys::clock;
use crate::sys::notify::Notify;
use crate::thread_state::local::Local;
use crate::thread_state::{Worker, is_own_thread};
use thread::{Still, Thread};
use unwinder::Unwinder;

const NAME: &str = "profiled-cpu";
const LIST_THREADS_EVERY: Duration = Duration::from_millis(25);

static WORKER: Mutex<Option<Worker>> = Mutex::new(None);
static WAKE: Notify = Notify::new();

struct Sampler {
    period: Duration,
    /// Each with its CPU clock at the last look.
    threads: FxHashMap<u32, (Thread, u64)>,
    listed: Instant,
    still: Still,
    unwinder: Unwinder,
}

impl Sampler {
    fn list_threads(&mut self) {
        let mut before = std::mem::take(&mut self.threads);
        for thread in Thread::all() {
            let tid = thread.id;
            if let Some(known) = before.remove(&tid) {
                self.threads.insert(tid, known);
            } else if let Some(cpu_ns) = thread.cpu_ns() {
                Event::bare(
                    What::Armed {
                        cpu_ns,
                        spawn_site: 0,
                    },
                    tid,
                )
                .send();
                self.threads.insert(tid, (thread, cpu_ns));
            }
        }
        for tid in before.into_keys() {
            Event::bare(What::Exited { cpu_ns: 0 }, tid).send();
        }
        self.listed = Instant::now();
    }

    fn round(&mut self) {
        if self.listed.elapsed() >= LIST_THREADS_EVERY {
            self.list_threads();
        }
        for (&tid, (thread, last_ns)) in &mut self.threads {
            let cpu_ns = thread.cpu_ns().unwrap_or(*last_ns);
            if std::mem::replace(last_ns, cpu_ns) == cpu_ns || is_own_thread(tid) {
                continue;
            }
            // The time of a thread that has since gone to sleep goes to its next sample.
            let Some((context, is_own_work)) = thread.copy(&mut self.still) else {
                continue;
            };
            if self.unwinder.is_asleep(&self.still) {
                continue;
            }
            let (frames, complete) = self.unwinder.walk(&self.still);
            let event = Event {
                what: What::Cpu {
                    cpu_ns,
                    period_ns: self.period.as_nanos() as u64,
                    engine: Engine::Timer,
                },
                ticks: clock::ticks(),
                context,
                walk: if is_own_work {
                    Walk::OWN_WORK
                } else {
                    Walk::of(&frames, complete)
                },
            };
            event.send();
        }
    }
}

/// Samples every thread at up to `hz`, in place of any earlier rate. Returns the engine's name.
pub fn start(hz: u32) -> io::Result<&'static str> {
    stop();
    let period = Duration::from_secs(1) / hz.max(1);
    let mut sampler = Sampler {
        period,
        threads: FxHashMap::default(),
        listed: Instant::now(),
        still: Still::new(),
        unwinder: Unwinder::new(),
    };
    sampler.list_threads();
    let chore = Box::new(move || {
        sampler.round();
        period
    });
    *lock(&WORKER) = Some(Worker::start(NAME, &WAKE, period, chore)?);
    Ok("a thread that suspends the others")
}

/// This sampler leaves out no thread on purpose.
pub fn skipped_threads() -> usize {
    0
}

pub fn stop() {
    *lock(&WORKER) = None;
}

// The sampler sends at once, finds threads itself, and uses no signal.

pub fn find_threads() {}

pub fn thread_exits(_local: &Local) {}

pub fn lost_signal() -> Option<&'static str> {
    None
}
