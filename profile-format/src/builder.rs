//! Builds a [`Profile`], storing each string, function, location and set of labels once.

use crate::{
    Function, IndexSet, Label, Line, Location, Mapping, Profile, Sample, Samples, Text, ValueType,
};

/// Builds a [`Profile`]. Equal arguments give equal indices.
///
/// ```
/// use profiled_format::{Builder, Label, Line};
///
/// let mut builder = Builder::new(&[("samples", "count"), ("cpu", "nanoseconds")]);
/// let function = builder.function("app::score", "", "src/main.rs");
/// let leaf = builder.location(None, 0x1040, &[Line { function, line: 12 }]);
/// let root = builder.named_location("app::main");
/// let labels = builder.labels(vec![Label::text("thread", "main")]);
/// builder.sample(&[leaf, root], &[3, 12_000_000], labels);
///
/// let mut profile = builder.finish();
/// profile.comments.push("samples taken: 3".into());
/// assert_eq!(profile.total(1), 12_000_000);
/// ```
pub struct Builder {
    sample_types: Vec<ValueType>,
    texts: IndexSet<Text>,
    mappings: IndexSet<Mapping>,
    functions: IndexSet<Function>,
    locations: IndexSet<Location>,
    label_sets: IndexSet<Vec<Label>>,
    samples: Samples,
}

impl Builder {
    /// The `labels` of a sample that has none.
    pub const NO_LABELS: u32 = 0;

    /// Starts a profile with these sample types, each a name and a unit.
    pub fn new(sample_types: &[(&str, &str)]) -> Self {
        let mut label_sets = IndexSet::default();
        label_sets.insert(Vec::new());
        Self {
            sample_types: sample_types
                .iter()
                .map(|(name, unit)| ValueType::new(name, unit))
                .collect(),
            texts: IndexSet::default(),
            mappings: IndexSet::default(),
            functions: IndexSet::default(),
            locations: IndexSet::default(),
            label_sets,
            samples: Samples::default(),
        }
    }

    /// The index of a mapping. Add the executable first.
    pub fn mapping(&mut self, mapping: Mapping) -> u32 {
        self.mappings.insert_full(mapping).0 as u32
    }

    /// The index of a function, given its demangled name, and its mangled name and file if known.
    pub fn function(&mut self, name: &str, system_name: &str, file: &str) -> u32 {
        // Where the two names are equal, pprof strips all between angle brackets, as for C++.
        // That is wanted only of a name that is still mangled.
        let is_redundant = system_name == name && !name.starts_with("_Z");
        let system_name = if is_redundant { "" } else { system_name };
        let function = Function {
            name: self.text(name),
            system_name: self.text(system_name),
            file: self.text(file),
            start_line: 0,
        };
        self.whole_function(function)
    }

    /// The index of a function that comes from another profile.
    pub fn whole_function(&mut self, function: Function) -> u32 {
        self.functions.insert_full(function).0 as u32
    }

    /// The index of a machine frame. `lines` has the innermost inlined function first.
    pub fn location(&mut self, mapping: Option<u32>, address: u64, lines: &[Line]) -> u32 {
        let location = Location {
            mapping,
            address,
            lines: lines.to_vec(),
        };
        self.locations.insert_full(location).0 as u32
    }

    /// The index of a frame that has only a name, such as `[unsampled]`.
    pub fn named_location(&mut self, name: &str) -> u32 {
        let function = self.function(name, "", "");
        self.location(None, 0, &[Line { function, line: 0 }])
    }

    /// The index of a set of labels, in any order.
    pub fn labels(&mut self, mut labels: Vec<Label>) -> u32 {
        labels.sort_unstable();
        self.label_sets.insert_full(labels).0 as u32
    }

    /// Appends a sample: locations leaf first, a value for each sample type, and a set of labels.
    pub fn sample(&mut self, stack: &[u32], values: &[i64], labels: u32) {
        self.samples.push(Sample {
            stack,
            values,
            labels,
        });
    }

    /// The profile. Its period, times and comments are fields to set afterwards.
    pub fn finish(self) -> Profile {
        Profile {
            sample_types: self.sample_types,
            mappings: self.mappings.into_iter().collect(),
            functions: self.functions.into_iter().collect(),
            locations: self.locations.into_iter().collect(),
            label_sets: self.label_sets.into_iter().collect(),
            samples: self.samples,
            ..Profile::default()
        }
    }

    fn text(&mut self, text: &str) -> Text {
        self.texts.get(text).cloned().unwrap_or_else(|| {
            let text = Text::from(text);
            self.texts.insert(text.clone());
            text
        })
    }
}
