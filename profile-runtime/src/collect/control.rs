//! Starts, retunes and stops the collectors, to meet what all taps together ask.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use profiled_spec::Kind;

use super::Wants;
use super::hub::{self, WATCHER};
use super::share::Share;
use super::wall::{self, Watcher};
use crate::capture::backpressure::DRAIN;
use crate::capture::{self, cpu, heap, hooks, unwind};
use crate::lock;
use crate::mark::{mode, pace};
use crate::sys::clock;
use crate::sys::notify::Notify;
use crate::thread_state::Worker;

const ADD_WRAPPER: &str = "Rust's allocations can't be seen; add `#[global_allocator] static A: \
    profiled::Alloc = profiled::Alloc::new(std::alloc::System);`, with your own allocator in the \
    place of System if you have one";

/// The longest that the drain thread sleeps, in milliseconds.
static DRAIN_EVERY_MS: AtomicU64 = AtomicU64::new(0);

/// The finest settings that any tap asks. `None` is off.
#[derive(Clone, Copy, Default, PartialEq)]
struct Demand {
    is_recording: bool,
    hz: Option<u32>,
    /// 0 only counts.
    rate: Option<u64>,
    counts_frees: bool,
    /// The least wait that is always recorded, and whether releases are too.
    waits: Option<(Duration, bool)>,
    wall_hz: Option<u32>,
}

impl Demand {
    fn of(shares: &[Share], has_budgets: bool) -> Self {
        let active = || shares.iter().filter(|it| !it.paused).map(|it| &it.wants);
        let any = |kind| active().any(|it| it.has(kind));
        // What is live has to be followed through a pause.
        let rate = shares
            .iter()
            .filter(|it| it.wants.needs_heap())
            .map(|it| it.wants.rate.max(1))
            .min();
        let min_wait = active()
            .filter(|it| it.needs_waits())
            .map(|it| it.min_wait)
            .min();
        Self {
            is_recording: !shares.is_empty(),
            hz: active().filter(|it| it.needs_cpu()).map(|it| it.hz).max(),
            rate: rate.or((has_budgets || any(Kind::Time)).then_some(0)),
            counts_frees: shares.iter().any(|it| it.wants.has(Kind::Memstats)),
            waits: min_wait.map(|it| (it, any(Kind::Lock))),
            wall_hz: active()
                .filter(|it| it.has(Kind::Wall))
                .map(|it| it.hz)
                .max(),
        }
    }
}

fn set_mode_of_marks(shares: &[Share]) {
    let (mut bits, mut timed, mut traced) = (0, 0, 0);
    for share in shares {
        let (wants, gates) = (&share.wants, share.wants.scope.gates());
        let has = |kind| !share.paused && wants.has(kind);
        bits |= mode::RECORDING
            | if wants.has(Kind::Threads) {
                mode::PENDING
            } else {
                0
            };
        if has(Kind::Time) {
            bits |= if wants.exact { mode::EXACT } else { 0 }
                | if gates == 0 { mode::TIME } else { mode::GATED };
            timed |= gates;
        }
        if has(Kind::Trace) {
            bits |= if gates == 0 { mode::TRACE } else { mode::GATED };
            traced |= gates;
        }
    }
    mode::set_gates(timed, traced);
    mode::set(bits);
}

/// Taken before the hub, and never by a worker.
#[derive(Default)]
pub struct Control {
    running: Demand,
    has_budgets: bool,
    sees_births: bool,
    has_told_of_births: bool,
    /// The CPU sampler's engine, or why there is none.
    pub engine: Option<Result<&'static str, String>>,
    drain: Option<Worker>,
    wall: Option<Worker>,
}

pub fn get() -> MutexGuard<'static, Control> {
    static CONTROL: LazyLock<Mutex<Control>> = LazyLock::new(Mutex::default);
    lock(&CONTROL)
}

impl Control {
    /// Installs the hooks that a new tap needs and allows. Returns what it will have to do without.
    pub fn install_hooks(&mut self, wants: &Wants) -> Vec<String> {
        let why = if wants.hooks {
            "this program has no imports to redirect, as it is linked statically"
        } else {
            "hooks are off"
        };
        let mut warnings = Vec::new();
        if wants.needs_cpu() && wants.hooks {
            self.sees_births = hooks::thread_start::install().is_ok();
            if !self.sees_births && !std::mem::replace(&mut self.has_told_of_births, true) {
                warnings.push(format!(
                    "short-lived threads will show as [unsampled]: {why}"
                ));
            }
        }
        if wants.needs_waits()
            && !(wants.hooks && hooks::waits::install().is_ok())
            && (wants.has(Kind::Lock) || wants.has(Kind::Block))
        {
            warnings.push(format!("lock and block can see no waits: {why}"));
        }
        warnings
    }

    /// Follows the [`Control::retune`] for a new tap. Returns what does not work for it.
    pub fn check(&self, wants: &Wants) -> Vec<String> {
        let mut warnings = Vec::new();
        let asks_memory = wants.has(Kind::Mem) || wants.has(Kind::Memstats);
        if (wants.needs_heap() || wants.has(Kind::Time))
            && !capture::reach_allocator(wants.hooks)
            && asks_memory
        {
            warnings.push(ADD_WRAPPER.into());
        }
        if let Some(Err(why)) = self.engine.as_ref().filter(|_| wants.needs_cpu()) {
            warnings.push(format!("can't sample the CPU: {why}"));
        }
        if self.drain.is_none() || wants.has(Kind::Wall) && self.wall.is_none() {
            warnings.push("can't start a thread, so samples may be lost".into());
        }
        warnings
    }

    /// Follows any change to the hub's shares.
    pub fn retune(&mut self) {
        let hub = hub::get();
        let demand = Demand::of(&hub.shares, self.has_budgets);
        let streams = hub.shares.iter().any(|it| it.trace.is_some());
        pace::begin_afresh();
        set_mode_of_marks(&hub.shares);
        drop(hub);

        hooks::FOLLOWING.store(demand.is_recording, Relaxed);
        let before = std::mem::replace(&mut self.running, demand);
        // Without the hook, new threads have to be looked for.
        let seeks_threads = demand.hz.is_some() && !self.sees_births;
        let every_ms = if seeks_threads {
            25
        } else if streams {
            100
        } else if demand.rate.is_some_and(|it| it != 0) || demand.waits.is_some() {
            500
        } else {
            // CPU samples alone can wait, and waking costs as much as twenty of them.
            2000
        };
        if every_ms < DRAIN_EVERY_MS.swap(every_ms, Relaxed) && self.drain.is_some() {
            DRAIN.notify();
        }
        if demand.is_recording && self.drain.is_none() {
            self.drain = Worker::start(
                "profiled-drain",
                &DRAIN,
                Duration::from_millis(every_ms),
                drain_chore(),
            )
            .ok();
        }
        if demand.rate != before.rate {
            heap::watch(demand.rate);
        }
        if demand.counts_frees != before.counts_frees {
            heap::count_frees(demand.counts_frees);
        }
        hooks::waits::record(demand.waits);
        if demand.wall_hz != before.wall_hz {
            self.retune_wall(demand.wall_hz);
        }
        if demand.hz != before.hz {
            match demand.hz {
                Some(hz) => self.engine = Some(cpu::start(hz).map_err(|it| it.to_string())),
                None => cpu::stop(),
            }
        }
        if !demand.is_recording {
            self.drain = None;
            hub::synced().clear();
        }
    }

    fn retune_wall(&mut self, hz: Option<u32>) {
        static WALL_WAKE: Notify = Notify::new();
        self.wall = None;
        let Some(hz) = hz else {
            return *lock(&WATCHER) = None;
        };
        lock(&WATCHER).get_or_insert_with(Watcher::default);
        hub::look_at_threads(true);
        let period = Duration::from_secs(1) / hz.max(1);
        let look = move || {
            let began = Instant::now();
            hub::look_at_threads(false);
            wall::pause(period, began.elapsed())
        };
        self.wall = Worker::start("profiled-wall", &WALL_WAKE, period, Box::new(look)).ok();
    }
}

/// What the drain thread does each time that it wakes.
fn drain_chore() -> Box<dyn FnMut() -> Duration + Send> {
    let (mut coarse_clock, mut looked_around) = (None, Instant::now());
    Box::new(move || {
        if pace::wants_coarse_clock() && coarse_clock.is_none() {
            coarse_clock = CoarseClock::start();
        } else if !mode::counts_calls() {
            coarse_clock = None;
        }
        unwind::add_if_short();
        hub::get().drain(false);
        let every = Duration::from_millis(DRAIN_EVERY_MS.load(Relaxed));
        if looked_around.elapsed() >= every {
            looked_around = Instant::now();
            capture::follow_loader();
            cpu::find_threads();
        }
        every
    })
}

/// Moves the clock by which untimed calls notice that they were long.
struct CoarseClock(Option<Worker>);

impl CoarseClock {
    fn start() -> Option<Self> {
        static CLOCK_WAKE: Notify = Notify::new();
        let step = || {
            pace::set_coarse_clock(Some(clock::ticks()));
            pace::COARSE_STEP
        };
        let worker = Worker::start(
            "profiled-clock",
            &CLOCK_WAKE,
            Duration::ZERO,
            Box::new(step),
        );
        Some(Self(Some(worker.ok()?)))
    }
}

impl Drop for CoarseClock {
    fn drop(&mut self) {
        self.0 = None;
        pace::set_coarse_clock(None);
    }
}

/// Has every thread count its allocations from now on, for budgets. The error says what to do.
pub fn count_allocations() -> Result<(), &'static str> {
    static IS_SEEN: OnceLock<bool> = OnceLock::new();
    let is_seen = IS_SEEN.get_or_init(|| {
        let mut control = get();
        prepare();
        control.has_budgets = true;
        control.retune();
        capture::reach_allocator(true)
    });
    if *is_seen { Ok(()) } else { Err(ADD_WRAPPER) }
}

/// Readies what every collector needs. Starts no thread and installs no handler.
pub fn prepare() {
    extern "C" fn forget_in_child() {
        heap::forget_in_child();
        hooks::waits::record(None);
        mode::set(0);
    }
    crate::thread_state::ON_EXIT.get_or_init(|| {
        clock::calibrate();
        crate::sys::fork::watch(forget_in_child);
        crate::sys::modules::stay_loaded();
        |local| {
            heap::publish_counts(local);
            crate::mark::thread_exits();
            cpu::thread_exits(local);
        }
    });
    capture::follow_loader();
}
