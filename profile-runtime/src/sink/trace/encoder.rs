//! The sink of a stream: encodes events on the drain thread, and cuts the trace into segments.

use std::mem;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use profiled_format::timeline::{Counts, Syntax, Timeline};

use super::queue::Queue;
use super::unnamed::{Event, Unnamed};
use crate::collect::{self, TraceEvent, TraceSink};
use crate::sink::file;
use crate::sys::clock;
use crate::{mark, thread_state};

/// Bytes are queued in chunks of about this size, or of a sixteenth of a small cap.
const CHUNK_BYTES: u64 = 256 << 10;

/// How long an edge may take from its clock read to its thread's buffer, if that is preempted.
const MAX_EDGE_DELAY_NS: u64 = 100_000_000;

/// Stacks are named this many at a time, because each frame comes with strings of its own.
const MAX_STACKS_AT_ONCE: usize = 2048;

pub(super) struct Encoder {
    timeline: Timeline,
    unnamed: Unnamed,
    queue: Arc<Queue>,
    cap: u64,
    chunk_bytes: usize,
    /// The bytes queued since this segment's opening.
    segment_bytes: u64,
    /// When segments began. Anything older than the previous one is no longer in the file.
    segment_starts: LastTwo,
    /// When drains ended.
    drains: LastTwo,
    /// Whether a thread is naming stacks between checkpoints.
    naming: bool,
    this: Weak<Mutex<Encoder>>,
}

/// The times of something that recurs.
#[derive(Default)]
struct LastTwo {
    previous: u64,
    latest: u64,
}

impl LastTwo {
    fn push(&mut self, ns: u64) {
        self.previous = mem::replace(&mut self.latest, ns);
    }
}

impl Encoder {
    pub(super) fn new(syntax: Syntax, cap: u64) -> Arc<Mutex<Self>> {
        let (pid, process) = (std::process::id(), file::exe_name());
        Arc::new_cyclic(|this| {
            let mut encoder = Self {
                timeline: Timeline::new(syntax, pid, process, mark::name),
                unnamed: Unnamed::default(),
                queue: Arc::default(),
                cap,
                chunk_bytes: CHUNK_BYTES.min(cap / 16) as usize,
                segment_bytes: 0,
                segment_starts: LastTwo::default(),
                drains: LastTwo::default(),
                naming: false,
                this: this.clone(),
            };
            encoder.start_segment();
            Mutex::new(encoder)
        })
    }

    /// The queue of the current file.
    pub(super) fn queue(&self) -> Arc<Queue> {
        self.queue.clone()
    }

    /// Starts a new queue, and gives the old one with its counts.
    pub(super) fn next_file(&mut self) -> (Arc<Queue>, Counts) {
        self.timeline.skip(false);
        self.timeline.settle(clock::now_ns());
        self.queue.push(self.timeline.bytes());
        self.unnamed.forget_names();
        let old = mem::take(&mut self.queue);
        self.start_segment();
        self.segment_starts = LastTwo::default();
        (old, self.timeline.take_counts())
    }

    fn start_segment(&mut self) {
        // Edges that have not arrived were written after the latest drain began, so the segment
        // starts before any of them.
        let start = self.drains.previous.saturating_sub(MAX_EDGE_DELAY_NS);
        self.queue.push_opening(self.timeline.segment(start));
        self.segment_starts.push(start);
        self.segment_bytes = 0;
    }

    fn queue_if_full(&mut self) {
        if self.timeline.bytes().len() >= self.chunk_bytes {
            self.queue_bytes();
        }
    }

    fn queue_bytes(&mut self) {
        self.segment_bytes += self.timeline.bytes().len() as u64;
        self.queue.push(self.timeline.bytes());
        self.timeline.skip(!self.queue.has_room());
        if self.segment_bytes >= self.cap / 2 {
            self.start_segment();
        }
    }

    fn name_stacks_in_background(&mut self) {
        let this = self.this.clone();
        let work = move || {
            if let Some(encoder) = this.upgrade() {
                name_stacks(&encoder);
                encoder.lock().naming = false;
            }
        };
        self.naming = thread_state::spawn("profiled-names", work).is_ok();
    }
}

impl TraceSink for Encoder {
    fn take(&mut self, event: TraceEvent<'_>) {
        let timeline = &mut self.timeline;
        match event {
            TraceEvent::Calls { tid, edges } => {
                // An edge of JSON takes about 64 bytes.
                for edges in edges.chunks(self.chunk_bytes / 64) {
                    self.timeline.calls(tid, edges);
                    self.queue_if_full();
                }
            }
            TraceEvent::Thread { tid, name } => timeline.thread(tid, name),
            TraceEvent::Tasks(tasks) => {
                for tasks in tasks.chunks(self.chunk_bytes.div_ceil(256)) {
                    self.timeline.tasks(tasks);
                    self.queue_if_full();
                }
            }
            TraceEvent::Wait {
                tid,
                start,
                end,
                stack,
            } => {
                let start = Some(start);
                self.unnamed
                    .offer(timeline, Event { tid, start, end }, stack);
            }
            TraceEvent::Sample { tid, ns, stack } => {
                let (start, end) = (None, ns);
                self.unnamed
                    .offer(timeline, Event { tid, start, end }, stack);
            }
            TraceEvent::Memory {
                ns,
                live_bytes,
                rss_bytes,
            } => timeline.memory(ns, live_bytes, rss_bytes),
            TraceEvent::Lost(events) => timeline.lose(events),
            TraceEvent::Pause { ns } => timeline.end_calls(ns),
        }
        self.queue_if_full();
    }

    fn flush(&mut self) {
        let now = clock::now_ns();
        self.timeline.settle(now);
        self.queue_bytes();
        self.drains.push(now);
        if self.unnamed.is_filling() && !self.naming {
            self.name_stacks_in_background();
        }
    }
}

/// Encodes and queues the samples and waits that were held back. It symbolizes without the lock.
pub(super) fn name_stacks(encoder: &Mutex<Encoder>) {
    let (stacks, cap) = {
        let encoder = encoder.lock();
        (encoder.unnamed.stacks(), encoder.cap)
    };
    // One stack must not fill a tiny trace.
    let depth = usize::try_from(cap >> 10).unwrap_or(usize::MAX);
    for stacks in stacks.chunks(MAX_STACKS_AT_ONCE) {
        let frames = collect::frames(stacks);
        let functions: Vec<Vec<&str>> = frames
            .iter()
            .map(|frames| frames.iter().take(depth).map(|it| &*it.name).collect())
            .collect();
        let encoder = &mut *encoder.lock();
        for (event, stack) in encoder
            .unnamed
            .name(&mut encoder.timeline, stacks, &functions)
        {
            // What is older than the file's events must not push them out.
            if event.end >= encoder.segment_starts.previous {
                event.encode(&mut encoder.timeline, stack);
                encoder.queue_if_full();
            }
        }
        encoder.queue_bytes();
    }
}
