//! What a timeline must remember of each thread from one segment to the next.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::Edge;

/// Stands for the mark of a call whose begin is not in the trace.
pub(super) const HIDDEN: u32 = 0;

/// The name of a thread lasts while at least this many others are heard of for the first time.
const GENERATION: u64 = 16_384;

#[derive(Default)]
pub(super) struct Thread {
    pub(super) name: Box<str>,
    /// The marks of its open calls, outermost first.
    pub(super) open: Vec<u32>,
    /// Whether this segment has its name.
    pub(super) described: bool,
    /// The time of its last edge.
    last_ns: u64,
    /// Whether it has had an event in this generation.
    recent: bool,
}

impl Thread {
    /// Begins for the calls that are open, at `ns` or at its last edge if that is later.
    pub(super) fn reopen(&mut self, ns: u64) -> Vec<Edge> {
        let ns = ns.max(self.last_ns);
        let shown = self.open.iter().filter(|&&mark| mark != HIDDEN);
        let begins: Vec<_> = shown.map(|&mark| Edge { ns, mark }).collect();
        if !begins.is_empty() {
            self.last_ns = ns;
        }
        begins
    }

    /// `edges`, with any that would end a reopened call before its begin moved up to it.
    pub(super) fn advance<'a>(&mut self, edges: &'a [Edge]) -> Cow<'a, [Edge]> {
        let mut edges = Cow::Borrowed(edges);
        if edges.first().is_some_and(|edge| edge.ns < self.last_ns) {
            for edge in edges.to_mut() {
                edge.ns = edge.ns.max(self.last_ns);
            }
        }
        self.last_ns = edges.last().map_or(self.last_ns, |edge| edge.ns);
        edges
    }
}

/// Nothing tells of a thread's end, so those that have long been quiet outside any call are dropped.
#[derive(Default)]
pub(super) struct Threads {
    by_tid: FxHashMap<u32, Thread>,
    started: u64,
}

impl Threads {
    pub(super) fn get(&mut self, tid: u32) -> &mut Thread {
        if self.started == GENERATION {
            self.started = 0;
            self.by_tid
                .retain(|_, it| std::mem::take(&mut it.recent) || !it.open.is_empty());
        }
        let thread = self.by_tid.entry(tid).or_insert_with(|| {
            self.started += 1;
            Thread::default()
        });
        thread.recent = true;
        thread
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = (u32, &mut Thread)> {
        self.by_tid.iter_mut().map(|(&tid, thread)| (tid, thread))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_threads_that_are_quiet_and_outside_calls_are_dropped() {
        let mut threads = Threads::default();
        threads.get(1).open.push(7);
        threads.get(2).name = "busy".into();
        for tid in 3..200_000 {
            threads.get(tid);
            threads.get(2);
        }
        assert!(threads.by_tid.len() as u64 <= 2 * GENERATION + 2);
        assert_eq!(threads.get(1).open, [7]);
        assert_eq!(&*threads.get(2).name, "busy");
    }
}
