//! The one profile model: what every writer reads and every reader produces.
//!
//! It follows pprof's, with indices in place of IDs. Every index must be in range: writers panic
//! on one that is not. [`Builder`](crate::Builder) hands out only valid ones.

use std::sync::Arc;

/// Shared text, so that a file name or a label key is stored once however often it is used.
pub type Text = Arc<str>;

/// Stacks with their values and labels.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    /// What each of a sample's values measures.
    pub sample_types: Vec<ValueType>,
    /// The name of the sample type that viewers open on. Without one they open on the last.
    pub default_sample_type: Option<Text>,
    /// What passes between two samples.
    pub period_type: Option<ValueType>,
    /// How much of `period_type` passes between two samples.
    pub period: i64,
    /// When recording began, in nanoseconds since the Unix epoch.
    pub time_nanos: i64,
    /// How long it lasted; 0 for a cumulative profile.
    pub duration_nanos: i64,
    /// Notes for the reader, such as [`SAMPLES_TAKEN`].
    pub comments: Vec<String>,
    /// The loaded binaries, the executable first.
    pub mappings: Vec<Mapping>,
    /// What [`Line::function`] points into.
    pub functions: Vec<Function>,
    /// What [`Sample::stack`] points into.
    pub locations: Vec<Location>,
    /// What [`Sample::labels`] points into.
    pub label_sets: Vec<Vec<Label>>,
    /// The measurements.
    pub samples: Samples,
}

/// Opens the comment that says how many real samples the scaled values rest on.
pub const SAMPLES_TAKEN: &str = "samples taken: ";

/// Opens the comment that says how many samples could not be recorded.
pub const SAMPLES_LOST: &str = "samples lost: ";

/// Opens the comment that names a profile's kind, where its sample types don't tell it.
pub const KIND: &str = "kind: ";

/// Opens the comment that says how many samples a heap's peak rests on, if only a handful.
pub const SAMPLES_AT_PEAK: &str = "samples at the peak: ";

/// A quantity and its unit, such as `cpu` in `nanoseconds`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ValueType {
    /// What is measured.
    pub name: Text,
    /// `count`, `bytes`, `nanoseconds`, or another tool's own.
    pub unit: Text,
}

impl ValueType {
    /// The type that pprof spells `name/unit`.
    pub fn new(name: &str, unit: &str) -> Self {
        Self {
            name: name.into(),
            unit: unit.into(),
        }
    }
}

/// The part of the address space that one binary was loaded into.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mapping {
    /// The first address.
    pub start: u64,
    /// The address after the last.
    pub limit: u64,
    /// The offset in the file of the byte at `start`.
    pub offset: u64,
    /// The binary's path.
    pub file: Text,
    /// The build ID in hex, or empty.
    pub build_id: Text,
    /// Whether its locations have names already, so that viewers leave them alone.
    pub has_functions: bool,
}

/// A function of the program.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Function {
    /// Demangled, without the hash.
    pub name: Text,
    /// Mangled, or empty.
    pub system_name: Text,
    /// Its source file, or empty.
    pub file: Text,
    /// The line it starts on, or 0.
    pub start_line: u32,
}

/// A place in a function's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    /// An index into [`Profile::functions`].
    pub function: u32,
    /// The line number, or 0.
    pub line: u32,
}

/// One machine frame.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    /// An index into [`Profile::mappings`].
    pub mapping: Option<u32>,
    /// The address in the process, or 0.
    pub address: u64,
    /// The functions at that address, the innermost inlined one first. Empty without symbols.
    pub lines: Vec<Line>,
}

/// A fact about a sample, such as its thread.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label {
    /// The label's name.
    pub key: Text,
    /// Its value.
    pub value: LabelValue,
}

/// The value of a [`Label`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum LabelValue {
    /// A name, which viewers filter by.
    Text(Text),
    /// A quantity and its unit, which may be empty.
    Number(i64, Text),
}

impl Label {
    /// A label such as `thread=main`.
    pub fn text(key: &str, value: &str) -> Self {
        Self {
            key: key.into(),
            value: LabelValue::Text(value.into()),
        }
    }

    /// A label such as `bytes=32`.
    pub fn number(key: &str, value: i64, unit: &str) -> Self {
        Self {
            key: key.into(),
            value: LabelValue::Number(value, unit.into()),
        }
    }
}

/// One row of [`Samples`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample<'a> {
    /// Indices into [`Profile::locations`], leaf first.
    pub stack: &'a [u32],
    /// One value for each of [`Profile::sample_types`], already scaled.
    pub values: &'a [i64],
    /// An index into [`Profile::label_sets`].
    pub labels: u32,
}

/// All samples, in columns: a million of them take four allocations.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Samples {
    /// Values per sample, set by the first.
    width: usize,
    frames: Vec<u32>,
    /// Where each sample's stack ends in `frames`.
    ends: Vec<usize>,
    values: Vec<i64>,
    labels: Vec<u32>,
}

impl Samples {
    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Appends a row. Panics if it has another number of values than the first.
    #[inline]
    pub fn push(&mut self, sample: Sample<'_>) {
        if self.ends.is_empty() {
            self.width = sample.values.len();
        }
        assert_eq!(
            sample.values.len(),
            self.width,
            "one value for each sample type"
        );
        self.frames.extend_from_slice(sample.stack);
        self.ends.push(self.frames.len());
        self.values.extend_from_slice(sample.values);
        self.labels.push(sample.labels);
    }

    /// The row at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Sample<'_> {
        let start = index
            .checked_sub(1)
            .map_or(0, |previous| self.ends[previous]);
        Sample {
            stack: &self.frames[start..self.ends[index]],
            values: &self.values[index * self.width..][..self.width],
            labels: self.labels[index],
        }
    }

    /// The values of the row at `index`, to add to.
    #[inline]
    pub fn values_mut(&mut self, index: usize) -> &mut [i64] {
        &mut self.values[index * self.width..][..self.width]
    }

    /// Every row, in the order of pushing.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Sample<'_>> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Makes room for rows with so many frames in all, so that they are not copied as they grow.
    pub fn reserve_frames(&mut self, frames: usize) {
        self.frames.reserve_exact(frames);
    }
}

impl Profile {
    /// Sets [`Mapping::has_functions`] where a mapping has locations, and all of them have names.
    pub fn note_named_mappings(&mut self) {
        let mut is_named = vec![None; self.mappings.len()];
        for location in &self.locations {
            if let Some(mapping) = location.mapping {
                *is_named[mapping as usize].get_or_insert(true) &= !location.lines.is_empty();
            }
        }
        for (mapping, is_named) in self.mappings.iter_mut().zip(is_named) {
            mapping.has_functions = is_named == Some(true);
        }
    }

    /// The index of the sample type called `name`.
    pub fn sample_type(&self, name: &str) -> Option<usize> {
        self.sample_types
            .iter()
            .position(|kind| kind.name.eq_ignore_ascii_case(name))
    }

    /// The index of the sample type that viewers open on.
    pub fn default_index(&self) -> usize {
        let named = self
            .default_sample_type
            .as_deref()
            .and_then(|name| self.sample_type(name));
        named.unwrap_or(self.sample_types.len().saturating_sub(1))
    }

    /// The sum of the sample type at `index`.
    pub fn total(&self, index: usize) -> i64 {
        self.samples
            .iter()
            .fold(0, |sum, sample| sum.saturating_add(sample.values[index]))
    }

    /// The same, but negative values, as in a heap delta, count by their size. Shares are of this.
    pub fn magnitude(&self, index: usize) -> i64 {
        let sizes = self
            .samples
            .iter()
            .map(|it| it.values[index].saturating_abs());
        sizes.fold(0, i64::saturating_add)
    }

    /// The number in the comment that opens with `prefix`, such as [`SAMPLES_TAKEN`].
    pub fn noted(&self, prefix: &str) -> Option<u64> {
        self.comments
            .iter()
            .find_map(|comment| comment.strip_prefix(prefix)?.parse().ok())
    }

    /// How many real samples the values rest on, if the profile says.
    pub fn samples_taken(&self) -> Option<u64> {
        let counted = || Some(self.total(self.sample_type("samples")?).unsigned_abs());
        self.noted(SAMPLES_TAKEN).or_else(counted)
    }

    /// About how many of a heap's samples are still live, where each stands for many blocks.
    pub fn samples_live(&self) -> Option<u64> {
        let (objects, space) = (
            self.sample_type("inuse_objects")?,
            self.sample_type("inuse_space")?,
        );
        let sampled = |sample: Sample<'_>| {
            let [objects, bytes] = [objects, space].map(|at| (sample.values[at] as f64).abs());
            // A block as large as the period is one sample. Smaller ones share theirs.
            objects.min(bytes / self.period as f64)
        };
        (self.period > 1).then(|| self.samples.iter().map(sampled).sum::<f64>().round() as u64)
    }

    /// A copy with only the sample types in `names`, less the samples that are zero in all of them.
    pub fn with_sample_types(&self, names: &[&str]) -> Profile {
        let kept: Vec<usize> = names
            .iter()
            .filter_map(|name| self.sample_type(name))
            .collect();
        let mut samples = Samples::default();
        let mut values = Vec::new();
        for sample in self.samples.iter() {
            values.clear();
            values.extend(kept.iter().map(|&index| sample.values[index]));
            if values.iter().any(|&value| value != 0) {
                samples.push(Sample {
                    values: &values,
                    ..sample
                });
            }
        }
        let mut profile = Profile {
            samples,
            ..self.clone()
        };
        profile.sample_types = kept
            .iter()
            .map(|&index| self.sample_types[index].clone())
            .collect();
        profile
            .default_sample_type
            .take_if(|_| !kept.contains(&self.default_index()));
        profile
    }
}
