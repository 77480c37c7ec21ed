//! Reads pprof's protobuf. Field numbers are those of its `profile.proto`.
//!
//! Samples go straight into the model as they stream by. The tables that they refer to may come in
//! any order, so those are set aside and resolved at the end.

use std::io::{self, BufRead};

use profiled_format::{Builder, Profile, Sample, Samples};
use rustc_hash::FxHashMap;

use super::tables::Tables;
use super::wire::{self, Value};
use super::{MAX_DEPTH, MAX_ENTRIES, MAX_SAMPLES, check_count, invalid};

/// IDs below this are looked up in an array. Nearly every writer counts from 1.
const DENSE_IDS: u64 = 1 << 20;
const UNSEEN: u32 = u32::MAX;

pub fn read(reader: impl BufRead) -> io::Result<Profile> {
    let mut rows = Rows::default();
    let mut tables = Tables::default();
    wire::stream_fields(reader, |field, value| {
        match field {
            2 => rows.sample(value.bytes()?)?,
            _ => tables.set_aside(field, value)?,
        }
        let entries = tables.len() + rows.location_ids.len() + rows.label_sets.len();
        check_count(
            entries,
            MAX_ENTRIES,
            "strings, functions, locations and labels",
        )
    })?;

    let mut label_sets = vec![&[][..]; rows.label_sets.len() + 1];
    for (fields, &index) in &rows.label_sets {
        label_sets[index as usize] = fields;
    }
    let profile = tables.resolve(&rows.location_ids, &label_sets)?;
    let types = profile.sample_types.len();
    if !rows.samples.is_empty() && rows.values.len() != types {
        return Err(invalid(format!(
            "its samples have {} values for {types} sample types",
            rows.values.len()
        )));
    }
    Ok(Profile {
        samples: rows.samples,
        ..profile
    })
}

/// The samples so far. Locations and sets of labels are numbered in the order of first use.
#[derive(Default)]
struct Rows {
    samples: Samples,
    /// The file's ID of each location, and the reverse in two parts.
    location_ids: Vec<u64>,
    dense: Vec<u32>,
    sparse: FxHashMap<u64, u32>,
    /// Keyed by a sample's label fields as they stand in the file. The empty set is not among them.
    label_sets: FxHashMap<Vec<u8>, u32>,
    /// The parts of the latest sample.
    stack: Vec<u32>,
    values: Vec<i64>,
    labels: Vec<u8>,
}

impl Rows {
    fn sample(&mut self, mut message: &[u8]) -> io::Result<()> {
        let width = self.values.len();
        self.stack.clear();
        self.values.clear();
        self.labels.clear();
        while !message.is_empty() {
            let before = message;
            match wire::next_field(&mut message)? {
                (1, ids) => ids.numbers(|id| self.push_location(id))?,
                (2, values) => values.numbers(|value| self.values.push(value as i64))?,
                (3, Value::Bytes(_)) => self
                    .labels
                    .extend_from_slice(&before[..before.len() - message.len()]),
                _ => {}
            }
        }
        check_count(self.stack.len(), MAX_DEPTH, "frames in a stack")?;
        if self.values.is_empty() || (!self.samples.is_empty() && self.values.len() != width) {
            return Err(wire::malformed(()));
        }
        let labels = self.number_labels();
        self.samples.push(Sample {
            stack: &self.stack,
            values: &self.values,
            labels,
        });
        check_count(self.samples.len(), MAX_SAMPLES, "samples")
    }

    fn number_labels(&mut self) -> u32 {
        if self.labels.is_empty() {
            return Builder::NO_LABELS;
        }
        self.label_sets
            .get(&self.labels)
            .copied()
            .unwrap_or_else(|| {
                let index = self.label_sets.len() as u32 + 1;
                self.label_sets.insert(self.labels.clone(), index);
                index
            })
    }

    #[inline]
    fn push_location(&mut self, id: u64) {
        let known = usize::try_from(id).ok().and_then(|id| self.dense.get(id));
        let index = match known {
            Some(&index) if index != UNSEEN => index,
            _ => self.number_location(id),
        };
        self.stack.push(index);
    }

    fn number_location(&mut self, id: u64) -> u32 {
        let slot = if id < DENSE_IDS {
            self.dense
                .resize(self.dense.len().max(id as usize + 1), UNSEEN);
            &mut self.dense[id as usize]
        } else {
            self.sparse.entry(id).or_insert(UNSEEN)
        };
        if *slot == UNSEEN {
            *slot = self.location_ids.len() as u32;
            self.location_ids.push(id);
        }
        *slot
    }
}
