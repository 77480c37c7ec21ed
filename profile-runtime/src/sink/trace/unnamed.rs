//! Holds samples and waits back until their stacks have names, which the drain thread can't give.

use std::mem;
use std::sync::Arc;

use profiled_format::IndexSet;
use profiled_format::timeline::{StackId, Timeline};
use rustc_hash::FxHashMap;

use crate::collect::Stack;

/// Events past this many are lost.
const MAX_EVENTS: usize = 1 << 17;

/// Past this many, the named stacks are forgotten, and named again when they come back.
const MAX_STACKS: usize = 1 << 16;

/// A wait if it has a start, and otherwise a CPU sample.
#[derive(Clone, Copy)]
pub(super) struct Event {
    pub(super) tid: u32,
    pub(super) start: Option<u64>,
    pub(super) end: u64,
}

impl Event {
    pub(super) fn encode(self, timeline: &mut Timeline, stack: StackId) {
        match self.start {
            Some(start) => timeline.wait(self.tid, start, self.end, stack),
            None => timeline.sample(self.tid, self.end, stack),
        }
    }
}

#[derive(Default)]
pub(super) struct Unnamed {
    named: FxHashMap<Arc<Stack>, StackId>,
    events: Vec<(Event, Arc<Stack>)>,
}

impl Unnamed {
    /// Encodes `event` if its stack has names, and otherwise keeps it.
    pub(super) fn offer(&mut self, timeline: &mut Timeline, event: Event, stack: &Arc<Stack>) {
        match self.named.get(stack) {
            Some(&id) => event.encode(timeline, id),
            None if self.events.len() < MAX_EVENTS => self.events.push((event, stack.clone())),
            None => timeline.lose(1),
        }
    }

    /// Whether so many events wait that their stacks should be named before the next checkpoint.
    pub(super) fn is_filling(&self) -> bool {
        self.events.len() >= MAX_EVENTS / 16
    }

    /// Lets go of the stacks that have been named. Those that come back are named again.
    pub(super) fn forget_names(&mut self) {
        self.named.clear();
    }

    /// The stacks that events are waiting for, each once.
    pub(super) fn stacks(&self) -> Vec<Arc<Stack>> {
        let stacks: IndexSet<_> = self.events.iter().map(|(_, stack)| stack).collect();
        stacks.into_iter().cloned().collect()
    }

    /// Gives `stacks` their functions, leaf first, and lets go of the events that waited for them.
    pub(super) fn name(
        &mut self,
        timeline: &mut Timeline,
        stacks: &[Arc<Stack>],
        functions: &[Vec<&str>],
    ) -> Vec<(Event, StackId)> {
        if timeline.shed_stacks() || self.named.len() > MAX_STACKS {
            self.named.clear();
        }
        for (stack, functions) in stacks.iter().zip(functions) {
            self.named.insert(stack.clone(), timeline.stack(functions));
        }
        let mut ready = Vec::new();
        for (event, stack) in mem::take(&mut self.events) {
            match self.named.get(&stack) {
                Some(&id) => ready.push((event, id)),
                None => self.events.push((event, stack)),
            }
        }
        ready
    }
}
