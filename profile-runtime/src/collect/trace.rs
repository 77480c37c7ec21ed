//! What a tap hands to a timeline.

use std::sync::{Arc, Mutex};

use profiled_format::timeline::{Edge, Task};
use rustc_hash::FxHashMap;

use super::Stack;
use crate::lock;
use crate::thread_state::local::ThreadName;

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
    /// Nothing follows until the tap resumes, not even the ends of the calls that are open.
    Pause {
        ns: u64,
    },
}

/// One tap's timeline.
pub struct TraceShare {
    sink: Arc<Mutex<dyn TraceSink>>,
    /// Each thread's announced name, and the time of its last edge.
    threads: FxHashMap<u32, (ThreadName, u64)>,
}

impl TraceShare {
    pub fn new(sink: Arc<Mutex<dyn TraceSink>>) -> Self {
        Self {
            sink,
            threads: FxHashMap::default(),
        }
    }

    pub fn send(&self, event: TraceEvent<'_>) {
        lock(&self.sink).take(event);
    }

    /// Announces the thread if it is new or renamed, and returns the time of its last edge.
    pub fn meet(&mut self, tid: u32, name: ThreadName) -> &mut u64 {
        let known = self.threads.entry(tid).or_default();
        if std::mem::replace(&mut known.0, name) != name {
            let name = name.0.to_le_bytes();
            lock(&self.sink).take(TraceEvent::Thread {
                tid,
                name: ThreadName::text_of(&name),
            });
        }
        &mut known.1
    }

    pub fn flush(&mut self) {
        lock(&self.sink).flush();
        if self.threads.len() > 10_000 {
            self.threads
                .retain(|&tid, _| crate::sys::clock::thread_cpu_ns(tid).is_some());
        }
    }
}
