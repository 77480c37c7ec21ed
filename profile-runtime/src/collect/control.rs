//! Starts, retunes and stops the collectors, to meet what all subscriptions together ask.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, OnceLock};

use parking_lot::{Mutex, MutexGuard};
use profiled_spec::Kind;

use super::config::CollectorConfig;
use super::demand::Demand;
use super::workers::Workers;
use super::{dispatcher, setup};
use crate::capture::allocator::{self, Reach};
use crate::capture::{self, cpu, heap, hooks};
use crate::mark::{mode, sampler};
use crate::thread_state::own_work;
use crate::thread_state::worker;

/// Taken before the dispatcher, and never by a worker.
#[derive(Default)]
pub struct Control {
    running: Demand,
    /// What budgets ask, which outlasts every subscription.
    budgets: Demand,
    pub sees_thread_starts: bool,
    /// The CPU sampler's engine, or why there is none.
    pub engine: Option<Result<&'static str, String>>,
    workers: Workers,
}

pub fn get() -> MutexGuard<'static, Control> {
    static CONTROL: LazyLock<Mutex<Control>> = LazyLock::new(Mutex::default);
    CONTROL.lock()
}

impl Control {
    /// Follows the [`Control::retune`] for a new subscription. Notes what does not work for it.
    pub fn check(
        &self,
        config: &CollectorConfig,
        demand: Demand,
        shortfalls: &mut setup::Shortfalls,
    ) {
        let setup::Shortfalls { warnings, blind } = shortfalls;
        if let Some(warning) = setup::reach_allocator(config, demand) {
            warnings.push(warning);
            blind.push((Kind::Mem, "Rust's allocations can't be seen".into()));
        }
        if let Some(Err(why)) = demand.hz.and(self.engine.as_ref()) {
            warnings.push(format!("can't sample the CPU: {why}"));
        }
        if self.workers.drain.is_none() || demand.wall_hz.is_some() && self.workers.wall.is_none() {
            warnings.push("can't start a thread, so samples may be lost".into());
        }
    }

    /// Follows any change to the dispatcher's subscribers.
    pub fn retune(&mut self) {
        let dispatcher = dispatcher::get();
        let demand = dispatcher.subscribers.demand().merge(self.budgets);
        let subscribers = dispatcher.subscribers.0.iter();
        if let Some(bytes) = subscribers.map(|it| it.coverage.config.max_memory).max() {
            super::quota::set(bytes);
        }
        if demand.marks & (mode::TIME | mode::GATED) != 0 {
            sampler::restart();
        }
        mode::set_gates(demand.timed, demand.traced);
        mode::set(demand.marks);
        drop(dispatcher);

        let before = std::mem::replace(&mut self.running, demand);
        let is_recording = demand.marks & mode::RECORDING != 0;
        hooks::FOLLOWING.store(is_recording, Relaxed);
        if is_recording {
            self.workers.drain_every(self.drain_interval_ms());
        }
        if demand.heap_rate() != before.heap_rate() {
            heap::watch(demand.heap_rate());
        }
        if demand.counts_frees != before.counts_frees {
            heap::count_frees(demand.counts_frees);
        }
        hooks::waits::record(demand.min_wait.map(|it| (it, demand.releases)));
        if demand.wall_hz != before.wall_hz {
            self.workers.watch_threads(demand.wall_hz);
        }
        if demand.hz != before.hz {
            match demand.hz {
                Some(hz) => self.engine = Some(cpu::start(hz).map_err(|it| it.to_string())),
                None => cpu::stop(),
            }
        }
        capture::tick_for_chores(
            is_recording && demand.hz.is_none() && worker::is_single_threaded(),
        );
        if !is_recording {
            self.workers.drain = None;
            *dispatcher::synced() = Default::default();
        }
    }

    fn drain_interval_ms(&self) -> u64 {
        match self.running {
            // Without the hook, new threads have to be looked for.
            Demand { hz: Some(_), .. } if !self.sees_thread_starts => 25,
            Demand { streams: true, .. } => 100,
            // CPU samples alone can wait, and waking costs as much as twenty of them.
            Demand {
                rate: None,
                min_wait: None,
                ..
            } => 2000,
            _ => 500,
        }
    }
}

/// Has every thread count its allocations from now on, for budgets. The error says what to do.
pub fn count_allocations() -> Result<(), &'static str> {
    static IS_SEEN: OnceLock<bool> = OnceLock::new();
    let is_seen = IS_SEEN.get_or_init(|| {
        let (_own, mut control) = (own_work(), get());
        setup::prepare();
        control.budgets.counts_allocations = true;
        control.retune();
        allocator::reach(true) != Reach::Unseen
    });
    if *is_seen {
        Ok(())
    } else {
        Err(setup::ADD_WRAPPER)
    }
}

/// In a daemon, which starts afresh. What its parent had is leaked, as dropping it would wait for
/// threads and delete timers that are not there.
pub fn forget_parents_state() {
    use std::mem::{forget, take};
    let mut control = get();
    let budgets = control.budgets;
    forget((
        take(&mut *control),
        dispatcher::WATCHER.lock().take(),
        take(&mut *dispatcher::get()),
    ));
    capture::forget_parents_timers();
    heap::watch(None);
    heap::count_frees(false);
    control.budgets = budgets;
    control.retune();
}
