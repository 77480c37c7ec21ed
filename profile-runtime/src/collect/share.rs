//! One tap's part of all that the collectors report.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use profiled_spec::Kind;

use super::cpu::{CpuShare, Weight};
use super::heap::HeapShare;
use super::rows::Table;
use super::time::TimeShare;
use super::trace::TraceShare;
use super::waits::{BlockShare, Unfinished, Wait};
use super::wall::WallShare;
use super::{Scope, Snapshot, Stack, TraceEvent, TraceSink, Wants};
use crate::capture::cpu::TIMES_SAMPLES;
use crate::capture::event::Context;
use crate::sys::clock::{self, Moment};
use crate::thread_state::gate::Gates;

pub struct Share {
    pub id: u64,
    pub wants: Wants,
    pub paused: bool,
    /// The ticks at which it was opened or last resumed.
    pub active_since: u64,
    /// The same, or if later, the ticks at which its gate was last known to open.
    pub waits_since: u64,
    period: Period,
    pub cpu: Option<CpuShare>,
    pub heap: Option<HeapShare>,
    pub lock: Option<Table>,
    pub block: Option<BlockShare>,
    pub wall: Option<WallShare>,
    pub time: Option<TimeShare>,
    pub trace: Option<TraceShare>,
}

struct Period {
    began: SystemTime,
    /// The time spent unpaused, up to `counted_ns`.
    elapsed_ns: u64,
    counted_ns: u64,
    lost: u64,
}

impl Period {
    fn new() -> Self {
        Self {
            began: SystemTime::now(),
            elapsed_ns: 0,
            counted_ns: clock::now_ns(),
            lost: 0,
        }
    }
}

impl Share {
    /// It begins paused.
    pub fn new(id: u64, wants: Wants, trace: Option<Arc<Mutex<dyn TraceSink>>>) -> Self {
        Self {
            id,
            paused: true,
            active_since: 0,
            waits_since: 0,
            period: Period::new(),
            cpu: wants.has(Kind::Cpu).then(CpuShare::default),
            heap: wants.needs_heap().then(HeapShare::default),
            lock: wants.has(Kind::Lock).then(Table::default),
            block: wants.has(Kind::Block).then(BlockShare::new),
            wall: wants.has(Kind::Wall).then(WallShare::default),
            time: wants.has(Kind::Time).then(TimeShare::default),
            trace: trace
                .filter(|_| wants.has(Kind::Trace))
                .map(TraceShare::new),
            wants,
        }
    }

    #[inline]
    pub fn covers(&self, tid: u32, gates: Gates) -> bool {
        !self.paused && self.wants.scope.covers(tid, gates)
    }

    pub fn takes(&self, context: &Context) -> bool {
        self.covers(context.tid, context.gates)
    }

    /// `period_ns` is the collector's, which another tap may have made shorter than this one's.
    pub fn cpu_sample(
        &mut self,
        context: &Context,
        ticks: u64,
        now: Moment,
        stack: &Arc<Stack>,
        weight: Weight,
        period_ns: u64,
    ) {
        let (tid, count) = (
            context.tid,
            (period_ns as f64 / self.wants.period_ns() as f64).min(1.0),
        );
        if let Some(cpu) = &mut self.cpu {
            let ns = weight
                .ns
                .min(clock::to_ns(ticks.saturating_sub(self.active_since)));
            cpu.sample(stack, Weight { ns, ..weight }, count);
        }
        if let Some(wall) = &mut self.wall {
            wall.cpu_sample(tid, stack);
        }
        if let Some(trace) = self.trace.as_mut().filter(|_| TIMES_SAMPLES) {
            trace.meet(tid, context.thread);
            trace.send(TraceEvent::Sample {
                tid,
                ns: now.ns_at(ticks),
                stack,
            });
        }
    }

    pub fn waited(&mut self, wait: &Wait, now: Moment, stack: &Arc<Stack>) {
        let start = wait.start.max(self.waits_since).min(wait.end);
        if let Some(block) = &mut self.block {
            block.add(stack, start, wait.end, wait.scale);
        }
        // A wait that stands for others too is no slice of its own length.
        if let Some(trace) = self.trace.as_mut().filter(|_| wait.scale == 1.0) {
            let tid = wait.context.tid;
            trace.meet(tid, wait.context.thread);
            trace.send(TraceEvent::Wait {
                tid,
                start: now.ns_at(start),
                end: now.ns_at(wait.end),
                stack,
            });
        }
    }

    pub fn note_memory(&mut self, ns: u64, rss_bytes: u64, must: bool) {
        let heap = self.heap.as_mut().filter(|_| !self.paused);
        let point = heap.and_then(|it| it.add_point(ns, rss_bytes, must));
        if let (Some(point), Some(trace)) = (point, &self.trace) {
            trace.send(TraceEvent::Memory {
                ns,
                live_bytes: point.live_bytes,
                rss_bytes,
            });
        }
    }

    pub fn lost(&mut self, events: u64) {
        if !self.paused {
            self.period.lost += events;
            self.trace
                .iter()
                .for_each(|it| it.send(TraceEvent::Lost(events)));
        }
    }

    /// Brings all that passes with time up to now. The hub has just been drained.
    pub fn catch_up(&mut self, waiting: &[Unfinished]) {
        let (ticks, ns) = (clock::ticks(), clock::now_ns());
        let passed = ns - std::mem::replace(&mut self.period.counted_ns, ns);
        self.period.elapsed_ns += if self.paused { 0 } else { passed };
        let whole_process = !self.paused && matches!(self.wants.scope, Scope::Process);
        self.cpu
            .iter_mut()
            .for_each(|it| it.read_clocks(whole_process));
        let waiting: Vec<_> = waiting
            .iter()
            .filter(|it| self.takes(&it.context))
            .collect();
        if let Some(block) = &mut self.block {
            let since = match self.wants.scope {
                Scope::During(gate) => gate.opened(),
                _ => 0,
            };
            block.see(&waiting, since, ticks);
        }
    }

    /// Follows [`Share::catch_up`].
    pub fn set_paused(&mut self, paused: bool) {
        self.block.iter_mut().for_each(BlockShare::settle);
        if let Some(trace) = self.trace.as_ref().filter(|_| paused) {
            trace.send(TraceEvent::Pause {
                ns: clock::now_ns(),
            });
        }
        if std::mem::replace(&mut self.paused, paused) && !paused {
            self.active_since = clock::ticks();
            self.waits_since = self.active_since;
            if self.period.elapsed_ns == 0 {
                self.period.began = SystemTime::now();
            }
        }
    }

    /// Follows [`Share::catch_up`]. With `cut`, the next period begins.
    pub fn snapshot(&mut self, cut: bool) -> Snapshot {
        let (period_ns, whole_process) = (
            self.wants.period_ns(),
            matches!(self.wants.scope, Scope::Process),
        );
        let take = |table: &mut Table| {
            if cut {
                std::mem::take(table)
            } else {
                table.clone()
            }
            .into_rows()
        };
        let memory = self
            .heap
            .as_ref()
            .map(|it| it.points.clone())
            .unwrap_or_default();
        let kinds = [
            (
                Kind::Cpu,
                self.cpu
                    .as_mut()
                    .map(|it| it.rows(period_ns, whole_process, cut)),
            ),
            (Kind::Mem, self.heap.as_mut().map(|it| it.rows(cut))),
            (Kind::Lock, self.lock.as_mut().map(take)),
            (Kind::Block, self.block.as_mut().map(|it| it.rows(cut))),
            (Kind::Wall, self.wall.as_mut().map(|it| it.rows(cut))),
        ];
        let wanted = kinds.into_iter().filter(|it| self.wants.has(it.0));
        let snapshot = Snapshot {
            kinds: wanted
                .filter_map(|(kind, rows)| Some((kind, rows?)))
                .collect(),
            marks: self
                .time
                .as_mut()
                .map(|it| it.rows(cut))
                .unwrap_or_default(),
            memory,
            began: self.period.began,
            elapsed: Duration::from_nanos(self.period.elapsed_ns),
            lost: self.period.lost,
            period_ns,
            rate: self.wants.rate,
            engine: None,
        };
        if cut {
            self.period = Period {
                counted_ns: self.period.counted_ns,
                ..Period::new()
            };
        }
        snapshot
    }
}
