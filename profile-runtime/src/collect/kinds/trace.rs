//! `trace`: hands a timeline's events to a sink as they come.

use std::sync::Arc;

use parking_lot::Mutex;
use profiled_format::timeline::{Edge, Task};
use rustc_hash::FxHashMap;

use crate::collect::aggregator::{Aggregator, Coverage, Update};
use crate::collect::sources::waits::Wait;
use crate::collect::stack::Stack;
use crate::collect::{config::CollectorConfig, demand::Demand, snapshot::Snapshot};
use crate::mark::edges::{Entries, Entry};
use crate::mark::{mode, slots};
use crate::sys::clock::{self, Moment};
use crate::thread_state::local::ThreadName;

pub type Sink = Arc<Mutex<dyn TraceSink>>;

/// Takes a timeline's events, on whichever thread drains them.
pub trait TraceSink: Send {
    fn take(&mut self, event: TraceEvent<'_>);

    /// Follows each batch.
    fn flush(&mut self);
}

/// Times are those of [`crate::sys::clock::now_ns`], and [`crate::mark::name`] names marks.
#[derive(Clone, Copy)]
pub enum TraceEvent<'a> {
    /// Comes before a thread's first event, and may come again.
    Thread {
        tid: u32,
        name: &'a str,
    },
    /// In order for each thread. An end may lack its begin, and a begin its end.
    Calls {
        tid: u32,
        edges: &'a [Edge],
    },
    /// Marked futures that have ended, in no order.
    Tasks(&'a [Task]),
    Wait {
        tid: u32,
        start: u64,
        end: u64,
        stack: &'a Arc<Stack>,
    },
    Sample {
        tid: u32,
        ns: u64,
        stack: &'a Arc<Stack>,
    },
    Memory {
        ns: u64,
        live_bytes: u64,
        rss_bytes: u64,
    },
    Lost(u64),
    /// Nothing follows until the subscription resumes, not even the ends of the calls that are open.
    Pause {
        ns: u64,
    },
}

pub struct Trace {
    sink: Sink,
    threads: FxHashMap<u32, Thread>,
    slots: slots::Known,
    /// The ticks up to which the waits that were then open have been sent.
    settled: u64,
    /// Buffers for one thread's batch.
    edges: Vec<Edge>,
    tasks: Vec<Task>,
}

#[derive(Default)]
struct Thread {
    /// As the sink knows it.
    name: ThreadName,
    last_edge_ns: u64,
    /// The marks of its open calls, outermost first.
    open: Vec<u32>,
}

/// Ends a call that is not the innermost, as a coroutine's may be. Slices have to nest, so those of
/// the calls inside it end too, and begin again. An end that has no begin is left out.
#[cold]
fn end_out_of_order(open: &mut Vec<u32>, mark: u32, ns: u64, edges: &mut Vec<Edge>) {
    if let Some(at) = open.iter().rposition(|&it| it == mark) {
        edges.extend(open[at..].iter().map(|_| Edge { ns, mark: 0 }));
        open.remove(at);
        edges.extend(open[at..].iter().map(|&mark| Edge { ns, mark }));
    }
}

impl Trace {
    pub fn new(sink: Sink) -> Self {
        Self {
            sink,
            threads: FxHashMap::default(),
            slots: slots::Known::default(),
            settled: 0,
            edges: Vec::new(),
            tasks: Vec::new(),
        }
    }

    fn send(&self, event: TraceEvent<'_>) {
        self.sink.lock().take(event);
    }

    /// Announces the thread if it is new or renamed.
    fn thread(&mut self, tid: u32, name: ThreadName) -> &mut Thread {
        let thread = self.threads.entry(tid).or_default();
        if std::mem::replace(&mut thread.name, name) != name {
            let bytes = name.0.to_le_bytes();
            let name = ThreadName::text_of(&bytes);
            self.sink.lock().take(TraceEvent::Thread { tid, name });
        }
        thread
    }

    fn send_wait(&mut self, coverage: &Coverage, wait: &Wait, now: Moment) {
        let start = coverage.start_of(wait).max(self.settled);
        let (Wait { context, stack, .. }, tid) = (wait, wait.context.tid);
        // A wait that stands for others too is no slice of its own length.
        if wait.scale == 1.0 && start < wait.end {
            let (start, end) = (now.ns_at(start), now.ns_at(wait.end));
            self.thread(tid, context.thread);
            self.send(TraceEvent::Wait {
                tid,
                start,
                end,
                stack,
            });
        }
    }

    /// Ends the slices of the open waits. What is left of each is another slice.
    fn settle(&mut self, coverage: &Coverage) {
        let now = Moment::now();
        coverage
            .open_waits
            .iter()
            .for_each(|it| self.send_wait(coverage, it, now));
        self.settled = coverage.caught_up;
    }

    fn send_marks(
        &mut self,
        coverage: &Coverage,
        tid: u32,
        name: ThreadName,
        entries: Entries<'_>,
        now: Moment,
    ) {
        let (gates, since) = (coverage.config.scope.gates(), coverage.active_since);
        if !coverage.covers(tid, gates) {
            return;
        }
        let thread = self.thread(tid, name);
        let (mut ns, mut open) = (thread.last_edge_ns, std::mem::take(&mut thread.open));
        self.edges.clear();
        self.tasks.clear();
        for entry in entries {
            let (Entry::Edge { slot, .. } | Entry::Task { slot, .. }) = entry;
            let slot = self.slots.get(slot);
            match entry {
                _ if slot.gates & gates != gates => {}
                Entry::Edge { ticks, is_end, .. } => {
                    ns = ns.max(now.ns_at(ticks));
                    let mark = slot.mark;
                    if !is_end {
                        open.push(mark);
                        self.edges.push(Edge { ns, mark });
                    } else if open.pop_if(|it| *it == mark).is_some() {
                        self.edges.push(Edge { ns, mark: 0 });
                    } else {
                        end_out_of_order(&mut open, mark, ns, &mut self.edges);
                    }
                }
                Entry::Task { start, end, .. } => {
                    let (start, end) = (now.ns_at(start.max(since).min(end)), now.ns_at(end));
                    let mark = slot.mark;
                    self.tasks.push(Task { mark, start, end });
                }
            }
        }
        let thread = self.thread(tid, name);
        (thread.last_edge_ns, thread.open) = (ns, open);
        if !self.tasks.is_empty() {
            self.send(TraceEvent::Tasks(&self.tasks));
        }
        if !self.edges.is_empty() {
            let edges = &self.edges;
            self.send(TraceEvent::Calls { tid, edges });
        }
    }
}

impl Aggregator for Trace {
    fn demand(&self, config: &CollectorConfig) -> Demand {
        let traced = config.scope.gates();
        Demand {
            hz: Some(config.hz),
            min_wait: Some(config.min_wait),
            marks: if traced == 0 {
                mode::TRACE
            } else {
                mode::GATED
            },
            traced,
            open_waits: true,
            streams: true,
            ..Demand::default()
        }
    }

    fn update(&mut self, coverage: &Coverage, update: &Update<'_>) {
        match *update {
            Update::Edges {
                tid,
                name,
                ref entries,
                now,
            } => self.send_marks(coverage, tid, name, entries.clone(), now),
            Update::CpuSample {
                context,
                ticks,
                now,
                stack,
                ..
            } => {
                let (tid, ns) = (context.tid, now.ns_at(ticks));
                self.thread(tid, context.thread);
                self.send(TraceEvent::Sample { tid, ns, stack });
            }
            Update::Waited(wait, now) => self.send_wait(coverage, wait, now),
            Update::Memory(point) => self.send(TraceEvent::Memory {
                ns: point.at_ns,
                live_bytes: point.live_bytes,
                rss_bytes: point.rss_bytes,
            }),
            Update::Lost(events) => self.send(TraceEvent::Lost(events)),
            Update::SetPaused(true) => {
                self.settle(coverage);
                self.threads.values_mut().for_each(|it| it.open.clear());
                let ns = clock::now_ns();
                self.send(TraceEvent::Pause { ns });
            }
            Update::Drained => {
                self.sink.lock().flush();
                if self.threads.len() > 10_000 {
                    self.threads
                        .retain(|&tid, _| clock::thread_cpu_ns(tid).is_some());
                }
            }
            _ => {}
        }
    }

    fn report(&mut self, coverage: &Coverage, cut: bool, _: &mut Snapshot) {
        if cut {
            self.settle(coverage);
        }
    }
}
