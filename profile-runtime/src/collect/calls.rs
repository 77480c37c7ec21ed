//! Brings what marks have written on their own threads to the taps.

use profiled_format::timeline::{Edge, Task};

use super::share::Share;
use super::trace::TraceEvent;
use crate::mark::edges::{self, Entry};
use crate::mark::{counts, slots};
use crate::sys::clock::Moment;

#[derive(Default)]
pub struct Calls {
    slots: slots::Known,
    edges: Vec<Edge>,
    tasks: Vec<Task>,
}

impl Calls {
    /// Collects the counts of exited threads, and with `all` those of every thread.
    pub fn count(&mut self, all: bool, shares: &mut [Share]) {
        counts::collect(all, &mut |tid, slot, sums| {
            let slot = self.slots.get(slot);
            let takers = shares.iter_mut().filter(|it| it.covers(tid, slot.gates));
            takers
                .filter_map(|it| it.time.as_mut())
                .for_each(|it| it.add(slot.mark, &sums));
        });
    }

    pub fn trace(&mut self, now: Moment, shares: &mut [Share]) {
        let Self {
            slots,
            edges,
            tasks,
        } = self;
        edges::drain(now.ticks, |tid, name, entries| {
            for share in shares
                .iter_mut()
                .filter(|it| it.covers(tid, it.wants.scope.gates()))
            {
                let (gates, since) = (share.wants.scope.gates(), share.active_since);
                let Some(trace) = &mut share.trace else {
                    continue;
                };
                let mut last = *trace.meet(tid, name);
                edges.clear();
                tasks.clear();
                for entry in entries.clone() {
                    let (Entry::Edge { slot, .. } | Entry::Task { slot, .. }) = entry;
                    let slot = slots.get(slot);
                    match entry {
                        _ if slot.gates & gates != gates => {}
                        Entry::Edge { ticks, is_end, .. } => {
                            last = last.max(now.ns_at(ticks));
                            edges.push(Edge {
                                ns: last,
                                mark: if is_end { 0 } else { slot.mark },
                            });
                        }
                        Entry::Task { start, end, .. } => {
                            let (start, end) =
                                (now.ns_at(start.max(since).min(end)), now.ns_at(end));
                            tasks.push(Task {
                                mark: slot.mark,
                                start,
                                end,
                            });
                        }
                    }
                }
                *trace.meet(tid, name) = last;
                if !tasks.is_empty() {
                    trace.send(TraceEvent::Tasks(tasks));
                }
                if !edges.is_empty() {
                    trace.send(TraceEvent::Calls { tid, edges });
                }
            }
        });
    }
}
