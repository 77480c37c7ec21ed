//! The hot path: begins and ends, in about twelve bytes each.
//!
//! Each track has a packet sequence of its own. The sequence's defaults name the track and a clock
//! that counts from the packet before, so a packet holds only a type, a name's number and a delta.

use super::fields::{clock, defaults, event, interned, packet, trace};
use super::{put_packet, put_text};
use crate::protobuf::Fields;
use crate::timeline::Edge;

/// Room for the longest packet, and for the whole words that are stored past its end.
const WINDOW: usize = 32;

/// Edges are encoded this many at a time, in space that stays in the first-level cache.
const BATCH: usize = 128;

const fn number_key(field: u32) -> u8 {
    (field << 3) as u8
}

const fn message_key(field: u32) -> u8 {
    number_key(field) | 2
}

/// What every packet starts with. The two lengths are filled in last.
const fn head(kind: u64) -> [u8; 7] {
    [
        message_key(trace::PACKET),
        0,
        message_key(packet::TRACK_EVENT),
        2,
        number_key(event::TYPE),
        kind as u8,
        number_key(event::NAME_IID),
    ]
}

pub(super) struct Sequence {
    id: u32,
    /// The fields between a packet's event and the value of its timestamp, and their length.
    tail: ([u8; 12], u8),
    last_ns: u64,
    /// A bit for each mark whose name it has.
    named: Vec<u64>,
}

impl Sequence {
    /// Starts the sequence `id`, afresh if it has been used, for the track `uuid`.
    pub(super) fn start(out: &mut Vec<u8>, id: u32, uuid: u64) -> Self {
        put_packet(out, id, packet::STATE_CLEARED, &|out| {
            out.message(packet::DEFAULTS, &|out| {
                out.number(defaults::CLOCK, clock::OF_SEQUENCE);
                out.message(defaults::TRACK_EVENT, &|out| out.number(event::TRACK, uuid));
            });
            // Both clocks start at 0: readers refuse a snapshot that is earlier than one before it.
            out.message(packet::CLOCK_SNAPSHOT, &|out| {
                for id in [clock::OF_TRACE, clock::OF_SEQUENCE] {
                    out.message(clock::CLOCKS, &|out| {
                        out.number(clock::ID, id);
                        out.number(clock::TIMESTAMP, 0);
                        out.number(clock::IS_INCREMENTAL, (id == clock::OF_SEQUENCE).into());
                    });
                }
            });
        });
        let mut fields = Vec::new();
        fields.number(packet::FLAGS, packet::NEEDS_STATE);
        fields.number(packet::SEQUENCE, id.into());
        fields.push(number_key(packet::TIMESTAMP));
        let mut tail = [0; 12];
        tail[..fields.len()].copy_from_slice(&fields);
        Self {
            id,
            tail: (tail, fields.len() as u8),
            last_ns: 0,
            named: Vec::new(),
        }
    }

    pub(super) fn put(
        &mut self,
        out: &mut Vec<u8>,
        mut edges: &[Edge],
        name_of: fn(u32) -> &'static str,
    ) {
        while let Some(first) = edges.first() {
            if !self.knows(first.mark) {
                self.learn(out, first.mark, name_of(first.mark));
            }
            let done = self.put_known(out, &edges[..edges.len().min(BATCH)]);
            edges = &edges[done..];
        }
    }

    fn knows(&self, mark: u32) -> bool {
        let word = self.named.get(mark as usize / 64);
        mark == 0 || word.is_some_and(|word| word >> (mark % 64) & 1 != 0)
    }

    #[cold]
    fn learn(&mut self, out: &mut Vec<u8>, mark: u32, name: &str) {
        let word = mark as usize / 64;
        self.named.resize(self.named.len().max(word + 1), 0);
        self.named[word] |= 1 << (mark % 64);
        put_packet(out, self.id, packet::NEEDS_STATE, &|out| {
            out.message(packet::INTERNED, &|out| {
                put_text(out, interned::EVENT_NAMES, mark, name);
            });
        });
    }

    /// Encodes edges up to the first whose name is new, and says how many.
    fn put_known(&mut self, out: &mut Vec<u8>, edges: &[Edge]) -> usize {
        let mut length = out.len();
        out.resize(length + edges.len() * WINDOW, 0);
        let space = &mut out[..];
        let (tail, tail_length) = (self.tail.0, usize::from(self.tail.1 & 15));
        let (mut last_ns, mut done) = (self.last_ns, 0);
        for edge in edges {
            let window = space[length..].first_chunk_mut::<WINDOW>();
            let (Some(window), true) = (window, self.knows(edge.mark)) else {
                break;
            };
            let mut at = if edge.mark == 0 {
                window[..7].copy_from_slice(&head(event::END));
                6
            } else {
                window[..7].copy_from_slice(&head(event::BEGIN));
                let end = varint(window, 7, edge.mark.into());
                window[3] = end as u8 - 4;
                end
            };
            window[at..at + 12].copy_from_slice(&tail);
            at = varint(window, at + tail_length, edge.ns.wrapping_sub(last_ns));
            window[1] = at as u8 - 2;
            length += at;
            last_ns = edge.ns;
            done += 1;
        }
        out.truncate(length);
        self.last_ns = last_ns;
        done
    }
}

/// Stores `value` from `at` on, and gives the place after it.
#[inline(always)]
fn varint(window: &mut [u8; WINDOW], mut at: usize, mut value: u64) -> usize {
    while value >= 1 << 14 {
        window[at] = value as u8 | 0x80;
        value >>= 7;
        at += 1;
    }
    // One byte or two is a coin toss for the durations of short calls, so there is no branch on it.
    let more = usize::from(value >= 1 << 7);
    window[at] = value as u8 & 0x7f | (more as u8) << 7;
    window[at + 1] = (value >> 7) as u8;
    at + 1 + more
}
