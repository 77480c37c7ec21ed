//! Chrome's trace events, as a JSON array. Each event but the first brings its own comma.

use std::io::Write;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Edge;
use super::encoding::{Counter, Encoding, Track, waits_of};
use super::stacks::Stack;
use crate::json;

/// The format has no second track for a thread, so its waits get a thread ID above any real one.
const WAITS: u32 = 1 << 30;

/// A track that has been quiet for this long has no more edges of that very nanosecond to come.
const RECENT_NS: u64 = 2_000_000_000;

/// Under this category, viewers take samples for a CPU profile.
const SAMPLES: &str = r#""ph":"P","cat":"disabled-by-default-v8.cpu_profiler""#;

/// `write!` to a `Vec`, which can't fail.
macro_rules! put {
    ($($argument:tt)+) => {{
        let _ = write!($($argument)+);
    }};
}

pub(super) struct Chrome {
    pid: u32,
    process: String,
    name_of: fn(u32) -> &'static str,
    /// By mark, as JSON strings; empty until needed.
    marks: Vec<String>,
    /// For each track, the earliest time that its next edge may have. Viewers sort events that
    /// have one time into any order, so each is moved a nanosecond past the one before.
    next_ns: FxHashMap<Track, u64>,
    /// The threads whose track of waits has a name.
    waiting: FxHashSet<u32>,
    /// For each sampled thread: its CPU profile's ID, and the time of the last sample in µs.
    profiles: FxHashMap<u32, (u64, u64)>,
    profiles_begun: u64,
    /// The nodes that each thread's profile has.
    nodes: FxHashSet<(u32, u32)>,
}

impl Chrome {
    pub(super) fn new(pid: u32, process: &str, name_of: fn(u32) -> &'static str) -> Self {
        Self {
            pid,
            process: quoted(process),
            name_of,
            marks: Vec::new(),
            next_ns: FxHashMap::default(),
            waiting: FxHashSet::default(),
            profiles: FxHashMap::default(),
            profiles_begun: 0,
            nodes: FxHashSet::default(),
        }
    }

    fn mark(&mut self, mark: u32) -> &str {
        if self.marks.len() <= mark as usize {
            self.marks.resize(mark as usize + 1, String::new());
        }
        let name = &mut self.marks[mark as usize];
        if name.is_empty() {
            *name = quoted((self.name_of)(mark));
        }
        name
    }

    /// Opens an event. The caller adds its other members and the closing brace.
    fn event(&self, out: &mut Vec<u8>, tid: u32, ns: u64) {
        out.extend_from_slice(b",\n{\"pid\":");
        decimal(out, self.pid.into(), 1);
        out.extend_from_slice(b",\"tid\":");
        decimal(out, tid.into(), 1);
        out.extend_from_slice(b",\"ts\":");
        micros(out, ns);
    }

    /// The nodes of `stack` that the thread's profile lacks, callers first. Node 1 is the root.
    fn new_nodes(&mut self, tid: u32, stack: Stack<'_>) -> Vec<String> {
        let node = |id: u32, parent: &str, name: &str| {
            let frame = format!(r#""functionName":{},"scriptId":0,"url":"""#, quoted(name));
            format!(r#"{{"id":{id},{parent}"callFrame":{{{frame}}}}}"#)
        };
        let mut nodes = Vec::new();
        for frame in stack.frames() {
            if !self.nodes.insert((tid, frame.id)) {
                break;
            }
            let parent = frame.caller().map_or(0, |caller| caller.id) + 1;
            let parent = format!(r#""parent":{parent},"#);
            nodes.push(node(frame.id + 1, &parent, frame.name()));
        }
        if self.nodes.insert((tid, 0)) {
            nodes.push(node(1, "", "(root)"));
        }
        nodes.reverse();
        nodes
    }
}

impl Encoding for Chrome {
    fn header(&mut self, out: &mut Vec<u8>) {
        let (pid, name) = (self.pid, &self.process);
        put!(out, "[\n{{\"pid\":{pid},\"tid\":{pid},\"ph\":\"M\"");
        put!(out, r#","name":"process_name","args":{{"name":{name}}}}}"#);
    }

    fn forget(&mut self) {
        let newest = self.next_ns.values().copied().max().unwrap_or(0);
        self.next_ns.retain(|_, ns| newest - *ns < RECENT_NS);
        self.waiting.clear();
        self.profiles.clear();
        self.nodes.clear();
    }

    fn remembered(&self) -> usize {
        self.next_ns.len() + self.waiting.len() + self.nodes.len()
    }

    fn thread(&mut self, out: &mut Vec<u8>, tid: u32, name: &str) {
        // Perfetto takes an empty name for an error.
        if name.is_empty() {
            return;
        }
        let (pid, name) = (self.pid, quoted(name));
        put!(out, ",\n{{\"pid\":{pid},\"tid\":{tid},\"ph\":\"M\"");
        put!(out, r#","name":"thread_name","args":{{"name":{name}}}}}"#);
    }

    fn edges(&mut self, out: &mut Vec<u8>, track: Track, edges: &[Edge]) {
        let mut next_ns = self.next_ns.get(&track).copied().unwrap_or(0);
        for edge in edges {
            let ns = edge.ns.max(next_ns);
            next_ns = ns + 1;
            let mark = match track {
                Track::Thread(tid) => {
                    self.event(out, tid, ns);
                    if edge.mark == 0 {
                        out.extend_from_slice(br#","ph":"E"}"#);
                        continue;
                    }
                    out.extend_from_slice(br#","ph":"B""#);
                    edge.mark
                }
                Track::Lane { lane, mark } => {
                    self.event(out, self.pid, ns);
                    let phase = if edge.mark == 0 { 'e' } else { 'b' };
                    put!(out, r#","ph":"{phase}","cat":"future","id":"{lane:#x}""#);
                    mark
                }
            };
            out.extend_from_slice(br#","name":"#);
            out.extend_from_slice(self.mark(mark).as_bytes());
            out.push(b'}');
        }
        self.next_ns.insert(track, next_ns);
    }

    fn wait(&mut self, out: &mut Vec<u8>, thread: (u32, &str), ns: Range<u64>, stack: Stack<'_>) {
        let tid = thread.0 | WAITS;
        if self.waiting.insert(tid) {
            self.thread(out, tid, &waits_of(thread.1));
        }
        self.event(out, tid, ns.start);
        put!(out, r#","ph":"X","cat":"wait","dur":"#);
        micros(out, ns.end - ns.start);
        let frames: Vec<_> = stack.frames().map(|frame| quoted(frame.name())).collect();
        let (name, frames) = (quoted(stack.wait_name()), frames.join(","));
        put!(out, r#","name":{name},"args":{{"stack":[{frames}]}}}}"#);
    }

    fn sample(&mut self, out: &mut Vec<u8>, tid: u32, ns: u64, stack: Stack<'_>) {
        let now = ns / 1000;
        let (id, last) = self.profiles.get(&tid).copied().unwrap_or_else(|| {
            self.profiles_begun += 1;
            let id = self.profiles_begun;
            self.event(out, tid, ns);
            put!(out, r#",{SAMPLES},"name":"Profile","id":"{id:#x}""#);
            put!(out, r#","args":{{"data":{{"startTime":{now}}}}}}}"#);
            (id, now)
        });
        self.profiles.insert(tid, (id, now));
        let nodes = self.new_nodes(tid, stack).join(",");
        let (leaf, delta) = (stack.id + 1, now as i64 - last as i64);
        let profile = format!(r#""cpuProfile":{{"nodes":[{nodes}],"samples":[{leaf}]}}"#);
        let data = format!(r#"{{{profile},"timeDeltas":[{delta}]}}"#);
        self.event(out, tid, ns);
        put!(out, r#",{SAMPLES},"name":"ProfileChunk","id":"{id:#x}""#);
        put!(out, r#","args":{{"data":{data}}}}}"#);
    }

    fn counter(&mut self, out: &mut Vec<u8>, counter: Counter, ns: u64, value: u64) {
        let unit = if counter.is_bytes() { "bytes" } else { "count" };
        self.event(out, self.pid, ns);
        put!(out, r#","ph":"C","name":"{}""#, counter.name());
        put!(out, r#","args":{{"{unit}":{value}}}}}"#);
    }
}

fn quoted(text: &str) -> String {
    // Perfetto takes the quote in `\\"` for an escaped one, and then refuses the whole file.
    json::compact(&text).replace(r"\\", r"\u005c")
}

fn micros(out: &mut Vec<u8>, ns: u64) {
    decimal(out, ns / 1000, 1);
    out.push(b'.');
    decimal(out, ns % 1000, 3);
}

/// At least `width` digits. `write!` would take most of the time of an edge.
fn decimal(out: &mut Vec<u8>, mut value: u64, width: usize) {
    let mut digits = [b'0'; 20];
    let mut first = digits.len();
    while value > 0 {
        first -= 1;
        digits[first] += (value % 10) as u8;
        value /= 10;
    }
    out.extend_from_slice(&digits[first.min(digits.len() - width)..]);
}
