//! Encodes a stream of events as a Perfetto or a Chrome JSON trace.
//!
//! A trace is a chain of segments. [`Timeline::segment`] ends one and gives the *opening* of the
//! next: a header, and a begin for each call that is still open. A file is one opening followed by
//! the bytes of that segment and of any number of later ones, so old segments can be dropped.
//!
//! ```
//! use profiled_format::timeline::{Edge, Syntax, Timeline};
//!
//! let mut timeline = Timeline::new(Syntax::Perfetto, 4242, "app", |_mark| "app::parse");
//! let mut file = timeline.segment(0);
//! timeline.thread(4242, "main");
//! timeline.calls(4242, &[Edge { ns: 100, mark: 1 }, Edge { ns: 250, mark: 0 }]);
//! file.append(timeline.bytes());
//! file.extend(Syntax::Perfetto.ending());
//! assert_eq!(timeline.take_counts().slices, 1);
//! ```

mod chrome;
mod encoding;
mod events;
mod lanes;
mod perfetto;
mod stacks;
mod threads;

use std::mem;

use encoding::{Counter, Encoding, Track};
pub use events::{Counts, Edge, Task};
use lanes::Lanes;
pub use stacks::StackId;
use stacks::Stacks;
use threads::{HIDDEN, Threads};

/// An encoding that remembers more tracks and stacks than this starts afresh.
const MAX_REMEMBERED: usize = 1 << 17;

/// The file format of a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// Perfetto's protobuf packets.
    Perfetto,
    /// Chrome's JSON array of trace events.
    Chrome,
}

impl Syntax {
    /// The last bytes of a file. Viewers load one that lacks them.
    pub fn ending(self) -> &'static [u8] {
        match self {
            Self::Perfetto => b"",
            Self::Chrome => b"\n]\n",
        }
    }
}

/// Turns events into the bytes of a trace, in memory that doesn't grow with their number.
pub struct Timeline {
    encoding: Box<dyn Encoding>,
    out: Vec<u8>,
    threads: Threads,
    lanes: Lanes,
    stacks: Stacks,
    counts: Counts,
    /// The count of lost events that this segment shows so far.
    lost_shown: u64,
    skipping: bool,
}

impl Timeline {
    /// A timeline of one process. `name_of` gives the name of a mark.
    pub fn new(syntax: Syntax, pid: u32, process: &str, name_of: fn(u32) -> &'static str) -> Self {
        Self {
            encoding: match syntax {
                Syntax::Perfetto => Box::new(perfetto::Perfetto::new(pid, process, name_of)),
                Syntax::Chrome => Box::new(chrome::Chrome::new(pid, process, name_of)),
            },
            out: Vec::new(),
            threads: Threads::default(),
            lanes: Lanes::default(),
            stacks: Stacks::default(),
            counts: Counts::default(),
            lost_shown: 0,
            skipping: false,
        }
    }

    /// What has been encoded. The caller takes it away, before each new segment at the latest.
    pub fn bytes(&mut self) -> &mut Vec<u8> {
        &mut self.out
    }

    /// Starts a segment, and gives its opening. No call is expected to begin or end before `ns`
    /// any more: a thread that has been quiet since then has its open calls reopened at that time.
    pub fn segment(&mut self, ns: u64) -> Vec<u8> {
        let mut opening = Vec::new();
        self.encoding.forget();
        self.encoding.header(&mut opening);
        for (tid, thread) in self.threads.iter_mut() {
            thread.described = false;
            let begins = thread.reopen(ns);
            if !begins.is_empty() {
                self.encoding.thread(&mut opening, tid, &thread.name);
                self.encoding
                    .edges(&mut opening, Track::Thread(tid), &begins);
            }
        }
        // What follows must make sense without the opening too.
        self.encoding.forget();
        self.lost_shown = 0;
        opening
    }

    /// While skipping, events are counted as lost, but for the ends of calls already encoded.
    pub fn skip(&mut self, skipping: bool) {
        self.skipping = skipping;
    }

    /// The counts since they were last taken.
    pub fn take_counts(&mut self) -> Counts {
        mem::take(&mut self.counts)
    }

    /// Names or renames a thread.
    pub fn thread(&mut self, tid: u32, name: &str) {
        let thread = self.threads.get(tid);
        thread.name = name.into();
        if thread.described {
            self.encoding.thread(&mut self.out, tid, name);
        }
    }

    /// Adds a thread's next edges. An end that has no begin is left out.
    pub fn calls(&mut self, tid: u32, edges: &[Edge]) {
        self.describe(tid);
        let thread = self.threads.get(tid);
        let edges = thread.advance(edges);
        let (mut begun, mut from) = (0, 0);
        for (at, edge) in edges.iter().enumerate() {
            let mark = if edge.mark == 0 {
                thread.open.pop().unwrap_or(HIDDEN)
            } else {
                let mark = if self.skipping { HIDDEN } else { edge.mark };
                thread.open.push(mark);
                begun += 1;
                mark
            };
            if mark == HIDDEN {
                if from < at {
                    self.encoding
                        .edges(&mut self.out, Track::Thread(tid), &edges[from..at]);
                }
                from = at + 1;
            }
        }
        if from < edges.len() {
            self.encoding
                .edges(&mut self.out, Track::Thread(tid), &edges[from..]);
        }
        // The thread may have exited, and is remembered for long after that.
        if thread.open.is_empty() {
            thread.open = Vec::new();
        }
        self.count_slices(begun);
    }

    /// Ends every open call at `ns`, because its own end will never come.
    pub fn end_calls(&mut self, ns: u64) {
        let depths = self
            .threads
            .iter_mut()
            .map(|(tid, it)| (tid, it.open.len()));
        for (tid, depth) in depths.filter(|it| it.1 > 0).collect::<Vec<_>>() {
            self.calls(tid, &vec![Edge { ns, mark: 0 }; depth]);
        }
    }

    /// Adds finished futures, each on a track of its mark where it overlaps no other.
    pub fn tasks(&mut self, tasks: &[Task]) {
        self.count_slices(tasks.len() as u64);
        if self.skipping {
            return;
        }
        // Futures that ran one after another share a lane, and are encoded together.
        let (mut run, mut edges) = (None, Vec::with_capacity(2 * tasks.len()));
        let mut put = |run: Option<(u64, u32)>, edges: &mut Vec<Edge>| {
            if let Some((lane, mark)) = run {
                self.encoding
                    .edges(&mut self.out, Track::Lane { lane, mark }, edges);
                edges.clear();
            }
        };
        for &Task { mark, start, end } in tasks {
            let end = end.max(start);
            let place = Some((self.lanes.place(mark, start, end), mark));
            if place != run {
                put(std::mem::replace(&mut run, place), &mut edges);
            }
            edges.extend([Edge { ns: start, mark }, Edge { ns: end, mark: 0 }]);
        }
        put(run, &mut edges);
    }

    /// The ID of a stack, given its functions' names, leaf first.
    pub fn stack(&mut self, functions: &[&str]) -> StackId {
        self.stacks.intern(functions)
    }

    /// Forgets the stacks if they take much memory. `true` means that every ID has become invalid.
    pub fn shed_stacks(&mut self) -> bool {
        let full = self.stacks.is_full();
        if full {
            self.stacks = Stacks::default();
            self.encoding.forget();
        }
        full
    }

    /// Adds a wait to the thread's track of waits.
    pub fn wait(&mut self, tid: u32, start: u64, end: u64, stack: StackId) {
        self.count_slices(1);
        if !self.skipping {
            self.describe(tid);
            let thread = (tid, &*self.threads.get(tid).name);
            let stack = self.stacks.get(stack);
            self.encoding
                .wait(&mut self.out, thread, start..end.max(start), stack);
        }
    }

    /// Adds a CPU sample.
    pub fn sample(&mut self, tid: u32, ns: u64, stack: StackId) {
        if self.skipping {
            return self.lose(1);
        }
        self.counts.samples += 1;
        self.describe(tid);
        self.encoding
            .sample(&mut self.out, tid, ns, self.stacks.get(stack));
    }

    /// Adds a reading of both memory counters.
    pub fn memory(&mut self, ns: u64, live_bytes: u64, rss_bytes: u64) {
        if !self.skipping {
            for (counter, bytes) in [(Counter::Live, live_bytes), (Counter::Resident, rss_bytes)] {
                self.encoding.counter(&mut self.out, counter, ns, bytes);
            }
        }
    }

    /// Counts events that were lost on their way here.
    pub fn lose(&mut self, events: u64) {
        self.counts.lost += events;
    }

    /// Ends a batch of events: the counter of lost events, if it has risen, gets a reading at `ns`.
    pub fn settle(&mut self, ns: u64) {
        if !self.skipping && self.lost_shown < self.counts.lost {
            self.lost_shown = self.counts.lost;
            self.encoding
                .counter(&mut self.out, Counter::Lost, ns, self.lost_shown);
        }
        if self.encoding.remembered() > MAX_REMEMBERED {
            self.encoding.forget();
        }
    }

    fn describe(&mut self, tid: u32) {
        let thread = self.threads.get(tid);
        if !thread.described && !self.skipping {
            thread.described = true;
            self.encoding.thread(&mut self.out, tid, &thread.name);
        }
    }

    fn count_slices(&mut self, slices: u64) {
        if self.skipping {
            self.counts.lost += slices;
        } else {
            self.counts.slices += slices;
        }
    }
}
