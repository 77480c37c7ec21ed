//! A recording's hold on the collectors.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{io, mem};

use parking_lot::{Mutex, MutexGuard};
use profiled_spec::Kind;

use super::config::{CollectorConfig, Scope};
use super::demand::Demand;
use super::dispatcher::{self, Dispatcher};
use super::kinds::{cpu, heap::HeapTotals, threads, trace::Sink};
use super::rows::Rows;
use super::snapshot::Snapshot;
use super::sources::waits;
use super::subscriber::Subscriber;
use super::{control, setup};
use crate::capture;
use crate::capture::heap::{self, Alarm};
use crate::sys::{clock, in_forked_child, rss_bytes};
use crate::thread_state::own_work;

/// Collects from when it is opened until it is dropped. Any number may overlap.
pub struct Subscription {
    id: u64,
    config: CollectorConfig,
    demand: Demand,
    engine: Option<&'static str>,
    /// [`heap::counts`] when it was opened.
    first_counts: [u64; 3],
    /// Every warning so far, and how many of them have been handed out.
    warnings: Mutex<(Vec<String>, usize)>,
    /// The kinds that can see nothing, each with the reason.
    blind: Vec<(Kind, String)>,
    alarms: Mutex<Vec<Alarm>>,
}

impl Subscription {
    /// `trace` takes the timeline, if `config` has that kind.
    pub fn open(config: CollectorConfig, trace: Option<Sink>) -> io::Result<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        if in_forked_child() {
            return Err(io::Error::other(
                "a forked child of a process that has recorded can't record until it execs",
            ));
        }
        let (_own, id) = (own_work(), NEXT.fetch_add(1, Relaxed));
        let mut control = control::get();
        setup::prepare();
        let mut subscriber = Subscriber::new(id, config.clone(), trace);
        let (demand, mut shortfalls) = (subscriber.demand(), setup::Shortfalls::default());
        if let Scope::During(gate) = config.scope {
            gate.cover_process();
            if demand.min_wait.is_some() {
                gate.keep_time();
            }
        }
        control.sees_thread_starts |=
            setup::install_hooks(&config, demand, &mut shortfalls) == Some(true);
        dispatcher::look_at_threads(true);
        let mut dispatcher = dispatcher::synced();
        subscriber.catch_up(Vec::new(), dispatcher.clocks.accounted_ns);
        subscriber.set_paused(false);
        if subscriber.heap().is_some() {
            subscriber.note_memory(clock::now_ns(), rss_bytes().unwrap_or(0), true);
        }
        dispatcher.subscribers.0.push(subscriber);
        drop(dispatcher);
        control.retune();
        control.check(&config, demand, &mut shortfalls);
        Ok(Self {
            id,
            engine: demand.hz.and(control.engine.clone()).and_then(Result::ok),
            config,
            demand,
            first_counts: heap::counts(),
            warnings: Mutex::new((shortfalls.warnings, 0)),
            blind: shortfalls.blind,
            alarms: Mutex::default(),
        })
    }

    /// What has been found not to work, since the last call.
    pub fn warnings(&self) -> Vec<String> {
        let _own = own_work();
        let (all, told) = &mut *self.warnings.lock();
        let coarsened = self.demand.rate.and_then(|_| heap::take_warning());
        for fault in setup::faults(self.engine.is_some()).chain(coarsened) {
            if !all.contains(&fault) {
                all.push(fault);
            }
        }
        all[mem::replace(told, all.len())..].to_vec()
    }

    /// The dispatcher, with this subscription's aggregators up to date.
    fn caught_up(&self) -> MutexGuard<'static, Dispatcher> {
        capture::follow_loader();
        dispatcher::look_at_threads(true);
        let mut open = if self.demand.open_waits {
            waits::open()
        } else {
            Vec::new()
        };
        let mut dispatcher = dispatcher::synced();
        // Waits that have ended meanwhile are counted already.
        waits::retain_open(&mut open);
        let sampled_ns = dispatcher.clocks.accounted_ns;
        dispatcher
            .subscribers
            .get(self.id)
            .catch_up(open, sampled_ns);
        dispatcher
    }

    /// Until [`Subscription::resume`], only what is live on the heap is followed.
    pub fn pause(&self) {
        self.set_paused(true);
    }

    pub fn resume(&self) {
        self.set_paused(false);
    }

    fn set_paused(&self, paused: bool) {
        let (_own, mut control) = (own_work(), control::get());
        self.caught_up().subscribers.get(self.id).set_paused(paused);
        control.retune();
    }

    /// The current period so far. Every event up to now reaches the trace's sink, which therefore
    /// must not be locked.
    pub fn snapshot(&self) -> Snapshot {
        self.take(false)
    }

    /// As [`Subscription::snapshot`], and the next period begins at that very moment.
    pub fn cut(&self) -> Snapshot {
        self.take(true)
    }

    fn take(&self, cut: bool) -> Snapshot {
        let _own = own_work();
        let mut dispatcher = self.caught_up();
        if cut {
            // The last period's snapshot is gone by now, and this one's is not yet made.
            dispatcher.stacks.forget_unused();
            if crate::mark::mode::counts_calls() {
                crate::mark::sampler::restart();
            }
        }
        let mut snapshot = Snapshot {
            engine: self.engine,
            ..dispatcher.subscribers.get(self.id).snapshot(cut)
        };
        drop(dispatcher);
        snapshot.notes.extend_from_slice(&self.blind);
        snapshot
            .notes
            .extend(snapshot.rows(Kind::Cpu).and_then(cpu::skipped_threads_note));
        if self.config.has(Kind::Threads) {
            snapshot.kinds.push((Kind::Threads, self.dump_threads()));
        }
        snapshot
    }

    /// It waits for CPU samples of the running threads, so it can't run under the dispatcher's lock.
    fn dump_threads(&self) -> Rows {
        let cpu = || CollectorConfig {
            kinds: vec![Kind::Cpu],
            scope: Scope::Thread(0),
            ..self.config.clone()
        };
        let mut sampling = None;
        threads::dump(self.config.scope, &mut |tid, ticks| {
            sampling.get_or_insert_with(|| Self::open(cpu(), None));
            dispatcher::synced().clocks.stack_since(tid, ticks)
        })
    }

    /// The heap since the subscription was opened.
    pub fn heap(&self) -> HeapTotals {
        let (_own, now) = (own_work(), heap::counts());
        let [allocs, total_bytes, frees] =
            std::array::from_fn(|at| now[at].wrapping_sub(self.first_counts[at]));
        let mut dispatcher = dispatcher::get();
        dispatcher.drain(false);
        let heap = dispatcher.subscribers.get(self.id).heap();
        let (live, peak) = heap.map(|it| it.live_and_peak()).unwrap_or_default();
        HeapTotals {
            live,
            peak,
            total_bytes,
            allocs,
            frees,
        }
    }

    /// Calls `callback` once, on the allocating thread, inside the allocation that passes `bytes`.
    pub fn on_heap_above(&self, bytes: u64, callback: Box<heap::Callback>) {
        let _own = own_work();
        self.alarms.lock().push(Alarm::set(bytes, callback));
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let _own = own_work();
        let alarms = mem::take(self.alarms.get_mut());
        if in_forked_child() {
            return mem::forget(alarms);
        }
        let mut control = control::get();
        dispatcher::get()
            .subscribers
            .0
            .retain(|it| it.id != self.id);
        control.retune();
    }
}
