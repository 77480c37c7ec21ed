//! Sums profiles, one at a time, so that memory follows the result and not the inputs.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use profiled_format::{
    Builder, IndexSet, Line, Mapping, Profile, SAMPLES_LOST, SAMPLES_TAKEN, Sample, Samples, Text,
    ValueType,
};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Comments whose numbers add up.
const COUNTED: [&str; 2] = [SAMPLES_TAKEN, SAMPLES_LOST];

/// A list such as `samples/count, cpu/nanoseconds`.
pub fn type_names(types: &[ValueType]) -> String {
    types
        .iter()
        .map(|ValueType { name, unit }| format!("{name}/{unit}"))
        .collect::<Vec<_>>()
        .join(", ")
}

/// Profiles added up so far.
pub struct Sum {
    /// Sample types, period and times.
    header: Profile,
    comments: IndexSet<String>,
    counts: [Option<u64>; COUNTED.len()],
    tables: Builder,
    /// Each binary's mapping and first start, by identity, file offset and size.
    mappings: FxHashMap<(Text, u64, u64), (u32, u64)>,
    samples: Samples,
    /// Each row of `samples`, with the hash of its stack and labels.
    rows: HashTable<(u32, u32)>,
}

impl Sum {
    /// An empty sum with the sample types of `profile`.
    pub fn like(profile: &Profile) -> Self {
        Sum {
            header: Profile {
                sample_types: profile.sample_types.clone(),
                default_sample_type: profile.default_sample_type.clone(),
                period_type: profile.period_type.clone(),
                ..Profile::default()
            },
            comments: IndexSet::default(),
            counts: [None; COUNTED.len()],
            tables: Builder::new(&[]),
            mappings: FxHashMap::default(),
            samples: Samples::default(),
            rows: HashTable::new(),
        }
    }

    pub fn sample_types(&self) -> &[ValueType] {
        &self.header.sample_types
    }

    pub fn add(&mut self, profile: &Profile) {
        self.add_header(profile);
        let locations = self.add_locations(profile);
        let label_sets: Vec<u32> = profile
            .label_sets
            .iter()
            .map(|set| self.tables.labels(set.clone()))
            .collect();
        let mut stack = Vec::new();
        for sample in profile
            .samples
            .iter()
            .filter(|sample| sample.values.iter().any(|&value| value != 0))
        {
            stack.clear();
            stack.extend(
                sample
                    .stack
                    .iter()
                    .map(|&location| locations[location as usize]),
            );
            self.add_sample(Sample {
                stack: &stack,
                labels: label_sets[sample.labels as usize],
                ..sample
            });
        }
    }

    pub fn finish(self) -> Profile {
        let Profile {
            mappings,
            functions,
            locations,
            label_sets,
            ..
        } = self.tables.finish();
        let mut profile = Profile {
            mappings,
            functions,
            locations,
            label_sets,
            samples: self.samples,
            ..self.header
        };
        let counts = COUNTED
            .iter()
            .zip(self.counts)
            .filter_map(|(prefix, count)| Some(format!("{prefix}{}", count?)));
        profile.comments = counts.chain(self.comments).collect();
        profile
    }

    fn add_header(&mut self, profile: &Profile) {
        let header = &mut self.header;
        header.period = header.period.max(profile.period);
        header.duration_nanos = header.duration_nanos.saturating_add(profile.duration_nanos);
        let times = [header.time_nanos, profile.time_nanos];
        header.time_nanos = times
            .into_iter()
            .filter(|&time| time != 0)
            .min()
            .unwrap_or(0);
        for (prefix, sum) in COUNTED.iter().zip(&mut self.counts) {
            if let Some(count) = profile.noted(prefix) {
                *sum = Some(sum.unwrap_or(0).saturating_add(count));
            }
        }
        let is_counted = |comment: &&String| COUNTED.iter().any(|it| comment.starts_with(it));
        let others = profile.comments.iter().filter(|it| !is_counted(it));
        self.comments.extend(others.cloned());
    }

    /// The index here of each of the profile's locations. A binary loads at another address in each
    /// run, so addresses move to where it was first seen.
    fn add_locations(&mut self, profile: &Profile) -> Vec<u32> {
        let mappings: Vec<(u32, u64)> = profile
            .mappings
            .iter()
            .map(|mapping| self.add_mapping(mapping))
            .collect();
        let functions: Vec<u32> = profile
            .functions
            .iter()
            .map(|function| self.tables.whole_function(function.clone()))
            .collect();
        let mut lines = Vec::new();
        let locations = profile.locations.iter().map(|location| {
            lines.clear();
            lines.extend(location.lines.iter().map(|&line| Line {
                function: functions[line.function as usize],
                ..line
            }));
            let mapping = location.mapping.map(|index| mappings[index as usize]);
            let shift = mapping
                .filter(|_| location.address != 0)
                .map_or(0, |(_, shift)| shift);
            self.tables.location(
                mapping.map(|(index, _)| index),
                location.address.wrapping_add(shift),
                &lines,
            )
        });
        locations.collect()
    }

    /// The mapping's index here, and what to add to its addresses.
    fn add_mapping(&mut self, mapping: &Mapping) -> (u32, u64) {
        let identity = if mapping.build_id.is_empty() {
            &mapping.file
        } else {
            &mapping.build_id
        };
        let key = (
            identity.clone(),
            mapping.offset,
            mapping.limit.wrapping_sub(mapping.start),
        );
        let (index, start) = *self
            .mappings
            .entry(key)
            .or_insert_with(|| (self.tables.mapping(mapping.clone()), mapping.start));
        (index, start.wrapping_sub(mapping.start))
    }

    fn add_sample(&mut self, sample: Sample<'_>) {
        let hash = FxBuildHasher.hash_one((sample.stack, sample.labels)) as u32;
        // The table takes its bucket from the low bits and its tag from the high ones.
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let is_same = |&(row, row_hash): &(u32, u32)| {
            row_hash == hash && {
                let known = self.samples.get(row as usize);
                known.labels == sample.labels && known.stack == sample.stack
            }
        };
        if let Some(&(row, _)) = self.rows.find(spread(hash), is_same) {
            for (sum, &value) in self
                .samples
                .values_mut(row as usize)
                .iter_mut()
                .zip(sample.values)
            {
                *sum = sum.saturating_add(value);
            }
        } else {
            self.rows.insert_unique(
                spread(hash),
                (self.samples.len() as u32, hash),
                |&(_, hash)| spread(hash),
            );
            self.samples.push(sample);
        }
    }
}
