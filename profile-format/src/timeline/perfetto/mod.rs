//! Perfetto's protobuf packets.
//!
//! Calls and futures go through [`slices`]. Everything else is rare and comes in no order, so it
//! shares one sequence, with whole timestamps.

mod fields;
mod slices;

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use self::fields::{
    annotation, counter, event, interned, packet, process, sample, thread, trace, track,
};
use self::slices::Sequence;
use super::Edge;
use super::encoding::{Counter, Encoding, Track, waits_of};
use super::stacks::Stack;
use crate::protobuf::Fields;

/// The sequence that is no track's own.
const SHARED: u32 = 1;

/// The one entry of the tables of mappings, of their paths and of annotation names.
const ONLY: u32 = 1;

/// The kinds of track, which keep their UUIDs apart.
#[derive(Clone, Copy)]
enum Uuid {
    Process = 1,
    Counter,
    Thread,
    Waits,
    Lane,
}

impl Uuid {
    fn of(self, number: impl Into<u64>) -> u64 {
        number.into() << 3 | self as u64
    }
}

/// What the shared sequence has been told.
#[derive(PartialEq, Eq, Hash)]
enum Told {
    Start,
    WaitsTrack(u32),
    WaitStack(u32),
    Function(u32),
    SampleStack(u32),
}

pub(super) struct Perfetto {
    pid: u32,
    process: String,
    name_of: fn(u32) -> &'static str,
    sequences: FxHashMap<Track, Sequence>,
    told: FxHashSet<Told>,
}

impl Perfetto {
    pub(super) fn new(pid: u32, process: &str, name_of: fn(u32) -> &'static str) -> Self {
        Self {
            pid,
            process: process.into(),
            name_of,
            sequences: FxHashMap::default(),
            told: FxHashSet::default(),
        }
    }

    /// Must come before the shared sequence's events.
    fn start_shared(&mut self, out: &mut Vec<u8>) {
        if !self.told.insert(Told::Start) {
            return;
        }
        put_packet(out, SHARED, packet::STATE_CLEARED, &|out| {
            out.message(packet::INTERNED, &|out| {
                put_text(out, interned::ANNOTATION_NAMES, ONLY, "stack");
                put_text(out, interned::MAPPING_PATHS, ONLY, &self.process);
                out.message(interned::MAPPINGS, &|out| {
                    out.number(interned::IID, ONLY.into());
                    out.number(interned::MAPPING_PATH, ONLY.into());
                });
            });
        });
    }

    /// The entries that a sample of `stack` needs, less those already written.
    fn new_entries(&mut self, stack: Stack<'_>) -> Vec<u8> {
        let mut entries = Vec::new();
        if !self.told.insert(Told::SampleStack(stack.id)) {
            return entries;
        }
        let mut functions = Vec::new();
        for frame in stack.frames() {
            let function = frame.function();
            functions.push(function);
            if self.told.insert(Told::Function(function)) {
                let name = frame.name();
                put_text(&mut entries, interned::FUNCTION_NAMES, function, name);
                entries.message(interned::FRAMES, &|out| {
                    out.number(interned::IID, function.into());
                    out.number(interned::FRAME_FUNCTION, function.into());
                    out.number(interned::FRAME_MAPPING, ONLY.into());
                    out.number(interned::FRAME_PC, function.into());
                });
            }
        }
        entries.message(interned::CALLSTACKS, &|out| {
            out.number(interned::IID, stack.id.into());
            for &function in functions.iter().rev() {
                out.number(interned::CALLSTACK_FRAMES, function.into());
            }
        });
        entries
    }
}

impl Encoding for Perfetto {
    fn header(&mut self, out: &mut Vec<u8>) {
        put_track(out, Uuid::Process.of(0_u32), &|out| {
            out.message(track::PROCESS, &|out| {
                out.number(process::PID, self.pid.into());
                out.bytes(process::NAME, self.process.as_bytes());
            });
        });
        for which in Counter::ALL {
            let unit = if which.is_bytes() {
                counter::BYTES
            } else {
                counter::COUNT
            };
            put_track(out, Uuid::Counter.of(which as u32), &|out| {
                put_child(out, Uuid::Process.of(0_u32), which.name());
                out.message(track::COUNTER, &|out| out.number(counter::UNIT, unit));
            });
        }
    }

    fn forget(&mut self) {
        self.sequences.clear();
        self.told.clear();
    }

    fn remembered(&self) -> usize {
        self.sequences.len() + self.told.len()
    }

    fn thread(&mut self, out: &mut Vec<u8>, tid: u32, name: &str) {
        put_track(out, Uuid::Thread.of(tid), &|out| {
            out.message(track::THREAD, &|out| {
                out.number(thread::PID, self.pid.into());
                out.number(thread::TID, tid.into());
                out.bytes(thread::NAME, name.as_bytes());
            });
        });
    }

    fn edges(&mut self, out: &mut Vec<u8>, track: Track, edges: &[Edge]) {
        let (next_id, name_of) = (SHARED + 1 + self.sequences.len() as u32, self.name_of);
        let sequence = self.sequences.entry(track).or_insert_with(|| {
            let uuid = match track {
                Track::Thread(tid) => Uuid::Thread.of(tid),
                Track::Lane { lane, mark } => {
                    // Viewers draw the tracks that have one name as a single row.
                    put_track(out, Uuid::Lane.of(lane), &|out| {
                        put_child(out, Uuid::Process.of(0_u32), name_of(mark));
                    });
                    Uuid::Lane.of(lane)
                }
            };
            Sequence::start(out, next_id, uuid)
        });
        sequence.put(out, edges, name_of);
    }

    fn wait(&mut self, out: &mut Vec<u8>, thread: (u32, &str), ns: Range<u64>, stack: Stack<'_>) {
        self.start_shared(out);
        let (tid, name) = thread;
        let uuid = Uuid::Waits.of(tid);
        if self.told.insert(Told::WaitsTrack(tid)) {
            put_track(out, uuid, &|out| {
                put_child(out, Uuid::Thread.of(tid), &waits_of(name));
            });
        }
        if self.told.insert(Told::WaitStack(stack.id)) {
            put_packet(out, SHARED, packet::NEEDS_STATE, &|out| {
                out.message(packet::INTERNED, &|out| {
                    put_text(out, interned::EVENT_NAMES, stack.id, stack.wait_name());
                    put_text(out, interned::ANNOTATION_STRINGS, stack.id, &stack.text());
                });
            });
        }
        put_event(out, ns.start, uuid, event::BEGIN, &|out| {
            out.number(event::NAME_IID, stack.id.into());
            out.message(event::ANNOTATION, &|out| {
                out.number(annotation::NAME_IID, ONLY.into());
                out.number(annotation::STRING_IID, stack.id.into());
            });
        });
        put_event(out, ns.end, uuid, event::END, &|_| ());
    }

    fn sample(&mut self, out: &mut Vec<u8>, tid: u32, ns: u64, stack: Stack<'_>) {
        self.start_shared(out);
        let entries = self.new_entries(stack);
        put_packet(out, SHARED, packet::NEEDS_STATE, &|out| {
            out.number(packet::TIMESTAMP, ns);
            if !entries.is_empty() {
                out.bytes(packet::INTERNED, &entries);
            }
            out.message(packet::PERF_SAMPLE, &|out| {
                out.number(sample::PID, self.pid.into());
                out.number(sample::TID, tid.into());
                out.number(sample::CALLSTACK_IID, stack.id.into());
            });
        });
    }

    fn counter(&mut self, out: &mut Vec<u8>, counter: Counter, ns: u64, value: u64) {
        self.start_shared(out);
        let uuid = Uuid::Counter.of(counter as u32);
        put_event(out, ns, uuid, event::COUNTER, &|out| {
            out.number(event::COUNTER_VALUE, value);
        });
    }
}

type Body<'a> = &'a dyn Fn(&mut Vec<u8>);

fn put_packet(out: &mut Vec<u8>, sequence: u32, flags: u64, body: Body<'_>) {
    out.message(trace::PACKET, &|out| {
        out.number(packet::SEQUENCE, sequence.into());
        out.number(packet::FLAGS, flags);
        body(out);
    });
}

/// A track's description holds for the whole trace, whatever becomes of the sequence.
fn put_track(out: &mut Vec<u8>, uuid: u64, body: Body<'_>) {
    put_packet(out, SHARED, 0, &|out| {
        out.message(packet::TRACK, &|out| {
            out.number(track::UUID, uuid);
            body(out);
        });
    });
}

fn put_child(track: &mut Vec<u8>, parent: u64, name: &str) {
    track.number(track::PARENT, parent);
    track.bytes(track::NAME, name.as_bytes());
}

fn put_event(out: &mut Vec<u8>, ns: u64, uuid: u64, kind: u64, body: Body<'_>) {
    put_packet(out, SHARED, packet::NEEDS_STATE, &|out| {
        out.number(packet::TIMESTAMP, ns);
        out.message(packet::TRACK_EVENT, &|out| {
            out.number(event::TYPE, kind);
            out.number(event::TRACK, uuid);
            body(out);
        });
    });
}

fn put_text(entries: &mut Vec<u8>, table: u32, iid: u32, text: &str) {
    entries.message(table, &|out| {
        out.number(interned::IID, iid.into());
        out.bytes(interned::TEXT, text.as_bytes());
    });
}
