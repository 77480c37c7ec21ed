//! A recording's hold on the collectors.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::{io, mem};

use profiled_spec::Kind;
use rustc_hash::FxHashSet;

use super::hub::{self, Hub};
use super::share::Share;
use super::{HeapTotals, Scope, Snapshot, TraceSink, Wants, control, threads, waits};
use crate::capture::heap::{self, Alarm};
use crate::capture::{self, cpu, hooks};
use crate::lock;
use crate::sys::{clock, in_forked_child};
use crate::thread_state::own_work;

/// Collects from when it is opened until it is dropped. Any number may overlap.
pub struct Tap {
    id: u64,
    wants: Wants,
    engine: Option<&'static str>,
    /// [`heap::counts`] when it was opened.
    first_counts: [u64; 3],
    warnings: Mutex<Vec<String>>,
    lost_signal: AtomicBool,
    lost_proc: AtomicBool,
    alarms: Mutex<Vec<Alarm>>,
}

impl Tap {
    /// `trace` takes the timeline, if `wants` has that kind.
    pub fn open(wants: Wants, trace: Option<Arc<Mutex<dyn TraceSink>>>) -> io::Result<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        if in_forked_child() {
            return Err(io::Error::other(
                "a forked child of a process that has recorded can't record until it execs",
            ));
        }
        let (_own, id) = (own_work(), NEXT.fetch_add(1, Relaxed));
        let mut control = control::get();
        control::prepare();
        if let Scope::During(gate) = wants.scope {
            gate.cover_process();
            if wants.needs_waits() {
                gate.keep_time();
            }
        }
        let mut warnings = control.install_hooks(&wants);
        let mut share = Share::new(id, wants.clone(), trace);
        hub::look_at_threads(true);
        let mut hub = hub::synced();
        share.catch_up(&[]);
        share.set_paused(false);
        if share.heap.is_some() {
            share.note_memory(
                clock::now_ns(),
                crate::sys::os::rss_bytes().unwrap_or(0),
                true,
            );
        }
        hub.shares.push(share);
        drop(hub);
        control.retune();
        warnings.extend(control.check(&wants));
        Ok(Self {
            id,
            engine: control
                .engine
                .clone()
                .and_then(Result::ok)
                .filter(|_| wants.needs_cpu()),
            wants,
            first_counts: heap::counts(),
            warnings: Mutex::new(warnings),
            lost_signal: AtomicBool::new(false),
            lost_proc: AtomicBool::new(false),
            alarms: Mutex::default(),
        })
    }

    /// What has been found not to work, since the last call.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = mem::take(&mut *lock(&self.warnings));
        if let Some(signal) = self.engine.and_then(|_| cpu::lost_signal())
            && !self.lost_signal.swap(true, Relaxed)
        {
            warnings.push(format!(
                "the program has taken {signal} for itself, so CPU time may show as [unsampled]"
            ));
        }
        if cfg!(target_os = "linux")
            && !Path::new("/proc/self").exists()
            && !self.lost_proc.swap(true, Relaxed)
        {
            warnings.push(
                "/proc is missing, so threads and resident memory may go unseen; mount it".into(),
            );
        }
        warnings
    }

    /// The hub, with this tap's share up to date.
    fn caught_up(&self) -> MutexGuard<'static, Hub> {
        capture::follow_loader();
        hub::look_at_threads(true);
        let mut waiting = if self.wants.has(Kind::Block) {
            waits::unfinished()
        } else {
            Vec::new()
        };
        let mut hub = hub::synced();
        if !waiting.is_empty() {
            // Those that have ended since are counted already.
            let still: FxHashSet<_> = hooks::waits::in_progress().collect();
            waiting.retain(|it| still.contains(&(it.context.tid, it.start)));
        }
        hub.share(self.id).catch_up(&waiting);
        hub
    }

    /// Until [`Tap::resume`], only what is live on the heap is followed.
    pub fn pause(&self) {
        self.set_paused(true);
    }

    pub fn resume(&self) {
        self.set_paused(false);
    }

    fn set_paused(&self, paused: bool) {
        let (_own, mut control) = (own_work(), control::get());
        self.caught_up().share(self.id).set_paused(paused);
        control.retune();
    }

    /// The current period so far. Every event up to now reaches the trace's sink, which therefore
    /// must not be locked.
    pub fn snapshot(&self) -> Snapshot {
        self.take(false)
    }

    /// As [`Tap::snapshot`], and the next period begins at that very moment.
    pub fn cut(&self) -> Snapshot {
        self.take(true)
    }

    fn take(&self, cut: bool) -> Snapshot {
        let _own = own_work();
        let mut hub = self.caught_up();
        if cut {
            // The last period's snapshot is gone by now, and this one's is not yet made.
            hub.stacks.forget_unused();
            crate::mark::pace::begin_afresh();
        }
        let mut snapshot = Snapshot {
            engine: self.engine,
            ..hub.share(self.id).snapshot(cut)
        };
        drop(hub);
        if self.wants.has(Kind::Threads) {
            snapshot
                .kinds
                .push((Kind::Threads, threads::dump(&self.wants)));
        }
        snapshot
    }

    /// The heap since the tap was opened.
    pub fn heap(&self) -> HeapTotals {
        let (_own, now) = (own_work(), heap::counts());
        let [allocs, total_bytes, frees] =
            std::array::from_fn(|at| now[at].wrapping_sub(self.first_counts[at]));
        let mut hub = hub::get();
        hub.drain(false);
        let share = hub.share(self.id).heap.as_ref();
        let (live_bytes, peak_bytes) = share.map_or((0, 0), |it| (it.live_bytes, it.highest));
        HeapTotals {
            live_bytes,
            peak_bytes,
            total_bytes,
            allocs,
            frees,
        }
    }

    /// Calls `ring` once, on the allocating thread, inside the allocation that passes `bytes`.
    pub fn on_heap_above(&self, bytes: u64, ring: Box<dyn Fn() + Send + Sync>) {
        let _own = own_work();
        lock(&self.alarms).push(Alarm::set(bytes, ring));
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        let _own = own_work();
        let alarms = mem::take(self.alarms.get_mut().unwrap_or_else(|it| it.into_inner()));
        if in_forked_child() {
            return mem::forget(alarms);
        }
        let mut control = control::get();
        hub::get().shares.retain(|it| it.id != self.id);
        control.retune();
    }
}
