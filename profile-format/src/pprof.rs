//! Writes pprof files. Field numbers are those of pprof's `profile.proto`.

use crate::protobuf::{Fields, varint};
use crate::{IndexSet, Label, LabelValue, Profile, ValueType, gzip};

/// How much is encoded before it is handed on.
const PIECE_BYTES: usize = 64 << 10;

/// The bytes of a pprof file: [`encode`], gzipped.
pub fn write(profile: &Profile) -> Vec<u8> {
    gzip::compress_pieces(1, |add| encode_pieces(profile, add))
}

/// The protobuf message alone.
pub fn encode(profile: &Profile) -> Vec<u8> {
    let mut message = Vec::new();
    encode_pieces(profile, &mut |piece| message.extend_from_slice(piece));
    message
}

fn encode_pieces(profile: &Profile, add: &mut dyn FnMut(&[u8])) {
    let mut encoder = Encoder {
        profile,
        out: Message::default(),
        item: Message::default(),
        part: Message::default(),
        strings: IndexSet::default(),
    };
    encoder.string("");
    for sample_type in &profile.sample_types {
        encoder.value_type(1, sample_type);
    }
    encoder.samples(add);
    encoder.mappings();
    encoder.locations();
    encoder.functions();
    encoder.header();
    for string in encoder.strings.iter() {
        encoder.out.bytes(6, string.as_bytes());
    }
    add(&encoder.out.0);
}

#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn number(&mut self, field: u32, value: u64) {
        if value != 0 {
            self.0.number(field, value);
        }
    }

    fn bytes(&mut self, field: u32, bytes: &[u8]) {
        self.0.bytes(field, bytes);
    }

    /// Moves `inner` into a field, leaving it empty for its next use.
    fn nest(&mut self, field: u32, inner: &mut Message) {
        self.bytes(field, &inner.0);
        inner.0.clear();
    }
}

/// IDs run from 1 without gaps; 0 means none.
fn id(index: u32) -> u64 {
    u64::from(index) + 1
}

struct Encoder<'a> {
    profile: &'a Profile,
    out: Message,
    /// The field of `out` that is being written.
    item: Message,
    /// The field of `item` that is being written.
    part: Message,
    strings: IndexSet<&'a str>,
}

impl<'a> Encoder<'a> {
    fn string(&mut self, text: &'a str) -> u64 {
        self.strings.insert_full(text).0 as u64
    }

    fn item_string(&mut self, field: u32, text: &'a str) {
        let index = self.string(text);
        self.item.number(field, index);
    }

    fn value_type(&mut self, field: u32, value_type: &'a ValueType) {
        self.item_string(1, &value_type.name);
        self.item_string(2, &value_type.unit);
        self.out.nest(field, &mut self.item);
    }

    fn label_fields(&mut self, labels: &'a [Label]) -> Message {
        let mut fields = Message::default();
        for label in labels {
            self.item_string(1, &label.key);
            match &label.value {
                LabelValue::Text(text) => self.item_string(2, text),
                LabelValue::Number(number, unit) => {
                    self.item.number(3, *number as u64);
                    self.item_string(4, unit);
                }
            }
            fields.nest(3, &mut self.item);
        }
        fields
    }

    fn samples(&mut self, add: &mut dyn FnMut(&[u8])) {
        let sets = self.profile.label_sets.iter();
        let labels: Vec<Message> = sets.map(|set| self.label_fields(set)).collect();
        for sample in self.profile.samples.iter() {
            for &location in sample.stack {
                varint(&mut self.part.0, id(location));
            }
            self.item.nest(1, &mut self.part);
            for &value in sample.values {
                varint(&mut self.part.0, value as u64);
            }
            self.item.nest(2, &mut self.part);
            self.item
                .0
                .extend_from_slice(&labels[sample.labels as usize].0);
            self.out.nest(2, &mut self.item);
            if self.out.0.len() >= PIECE_BYTES {
                add(&self.out.0);
                self.out.0.clear();
            }
        }
    }

    fn mappings(&mut self) {
        let mut has_lines = vec![false; self.profile.mappings.len()];
        for location in &self.profile.locations {
            if let Some(mapping) = location.mapping {
                has_lines[mapping as usize] |= location.lines.iter().any(|line| line.line != 0);
            }
        }
        for (index, mapping) in self.profile.mappings.iter().enumerate() {
            self.item.number(1, id(index as u32));
            self.item.number(2, mapping.start);
            self.item.number(3, mapping.limit);
            self.item.number(4, mapping.offset);
            self.item_string(5, &mapping.file);
            self.item_string(6, &mapping.build_id);
            self.item.number(7, mapping.has_functions.into());
            // File names, line numbers and inlined frames all come from the line tables.
            for field in 8..=10 {
                self.item.number(field, has_lines[index].into());
            }
            self.out.nest(3, &mut self.item);
        }
    }

    fn locations(&mut self) {
        for (index, location) in self.profile.locations.iter().enumerate() {
            self.item.number(1, id(index as u32));
            self.item.number(2, location.mapping.map_or(0, id));
            self.item.number(3, location.address);
            for line in &location.lines {
                self.part.number(1, id(line.function));
                self.part.number(2, line.line.into());
                self.item.nest(4, &mut self.part);
            }
            self.out.nest(4, &mut self.item);
        }
    }

    fn functions(&mut self) {
        for (index, function) in self.profile.functions.iter().enumerate() {
            self.item.number(1, id(index as u32));
            self.item_string(2, &function.name);
            self.item_string(3, &function.system_name);
            self.item_string(4, &function.file);
            self.item.number(5, function.start_line.into());
            self.out.nest(5, &mut self.item);
        }
    }

    fn header(&mut self) {
        let profile = self.profile;
        self.out.number(9, profile.time_nanos as u64);
        self.out.number(10, profile.duration_nanos as u64);
        if let Some(period_type) = &profile.period_type {
            self.value_type(11, period_type);
        }
        self.out.number(12, profile.period as u64);
        let comments = profile
            .comments
            .iter()
            .map(|comment| (13, comment.as_str()));
        for (field, text) in comments.chain(
            profile
                .default_sample_type
                .as_deref()
                .map(|name| (14, name)),
        ) {
            let index = self.string(text);
            self.out.number(field, index);
        }
    }
}
