//! Questions that tests ask of a pprof file.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::io::Read;
use std::path::Path;

use prost::Message;

use crate::raw;

/// A decoded profile, seen through one of its sample types: at first the default one.
///
/// A function is named in full or by its last path segments: `parse` and `Parser::parse` both find
/// `app::Parser::parse`, but neither finds `app::reparse` or `app::parse::{{closure}}`.
/// `Display` lists the heaviest stacks, for failure messages.
#[derive(Clone)]
pub struct Profile {
    /// The sample types, each as `type/unit`.
    pub types: Vec<String>,
    /// The comments.
    pub comments: Vec<String>,
    /// The samples.
    pub samples: Vec<Sample>,
    /// The message as it was written.
    pub raw: raw::Profile,
}

/// One stack with its labels and values.
#[derive(Clone, Debug)]
pub struct Sample {
    /// Leaf first, with inlined frames expanded. An address without a name appears as `0x…`.
    pub stack: Vec<Frame>,
    /// The value of the chosen sample type.
    pub value: i64,
    /// The values of all sample types.
    pub values: Vec<i64>,
    /// The labels. Numeric ones are in decimal.
    pub labels: BTreeMap<String, String>,
}

/// One function in a stack.
#[derive(Clone, Debug)]
pub struct Frame {
    /// The demangled name.
    pub name: String,
    /// The source file, or empty.
    pub file: String,
    /// The source line, or 0.
    pub line: i64,
}

impl Frame {
    /// Whether this is `function`, named as [`Profile`] describes.
    pub fn is(&self, function: &str) -> bool {
        let (name, function) = (plain(&self.name), plain(function));
        let path = name.strip_suffix(&*function);
        path.is_some_and(|path| path.is_empty() || path.ends_with("::"))
    }
}

/// A name as it is in either mangling: `<a::B<u8>>::f::<u8>::{closure#0}` as `a::B::f::{{closure}}`.
fn plain(name: &str) -> Cow<'_, str> {
    if !name.contains(['<', '#']) {
        return name.into();
    }
    let (mut plain, mut depth) = (String::new(), 0);
    for letter in name.replace("->", "").replace("::<", "<").chars() {
        match letter {
            '<' if !plain.is_empty() => depth += 1,
            '>' if depth > 0 => depth -= 1,
            _ if depth == 0 => plain.push(letter),
            _ => {}
        }
    }
    if !plain.contains(" as ") {
        plain.retain(|it| it != '<' && it != '>');
    }
    let segments = plain.split("::").map(|it| {
        if it.starts_with("{closure#") {
            "{{closure}}"
        } else {
            it
        }
    });
    Vec::from_iter(segments).join("::").into()
}

impl Sample {
    /// Whether `function` is anywhere in the stack.
    pub fn has(&self, function: &str) -> bool {
        self.stack.iter().any(|frame| frame.is(function))
    }

    /// Whether any frame's name contains `part`.
    pub fn mentions(&self, part: &str) -> bool {
        self.stack.iter().any(|frame| frame.name.contains(part))
    }

    /// The value of a label.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }
}

impl Profile {
    /// Reads a file, gzipped or not.
    pub fn read(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        Self::decode(&std::fs::read(path).unwrap_or_else(|e| panic!("{}: {e}", path.display())))
    }

    /// Decodes bytes, gzipped or not. Fails on a dangling ID or string index.
    pub fn decode(bytes: &[u8]) -> Self {
        let mut plain = Vec::new();
        if bytes.starts_with(&[0x1f, 0x8b]) {
            let mut gzip = flate2::read::GzDecoder::new(bytes);
            gzip.read_to_end(&mut plain).expect("a whole gzip stream");
        } else {
            plain.extend(bytes);
        }
        let raw = raw::Profile::decode(&*plain).expect("a pprof message");
        let text = |index: i64| raw.string_table[index as usize].clone();
        let frames = frames_by_location(&raw);
        let label = |label: &raw::Label| match label.str {
            0 => (text(label.key), label.num.to_string()),
            value => (text(label.key), text(value)),
        };
        let sample = |sample: &raw::Sample| Sample {
            stack: (sample.location_id.iter().flat_map(|id| frames[id].clone())).collect(),
            value: 0,
            values: sample.value.clone(),
            labels: sample.label.iter().map(label).collect(),
        };
        let type_name = |it: &raw::ValueType| format!("{}/{}", text(it.kind), text(it.unit));
        let default = match raw.default_sample_type {
            0 => text(raw.sample_type.last().expect("a sample type").kind),
            index => text(index),
        };
        let profile = Profile {
            types: raw.sample_type.iter().map(type_name).collect(),
            comments: raw.comment.iter().copied().map(text).collect(),
            samples: raw.sample.iter().map(sample).collect(),
            raw,
        };
        profile.view(&default)
    }

    /// The same profile through another sample type, such as `inuse_space`.
    #[track_caller]
    pub fn view(&self, sample_type: &str) -> Self {
        let prefix = format!("{sample_type}/");
        let Some(column) = self.types.iter().position(|it| it.starts_with(&prefix)) else {
            panic!("no `{sample_type}` among {:?}", self.types);
        };
        let mut profile = self.clone();
        for sample in &mut profile.samples {
            sample.value = sample.values[column];
        }
        profile
    }

    /// Only the samples that pass.
    pub fn filter(&self, keep: impl Fn(&Sample) -> bool) -> Self {
        let mut profile = self.clone();
        profile.samples.retain(keep);
        profile
    }

    /// Only the samples with this label.
    pub fn labeled(&self, key: &str, value: &str) -> Self {
        self.filter(|sample| sample.label(key) == Some(value))
    }

    /// The sum of the samples that pass.
    pub fn sum(&self, keep: impl Fn(&Sample) -> bool) -> f64 {
        let kept = self.samples.iter().filter(|sample| keep(sample));
        kept.map(|sample| sample.value).sum::<i64>() as f64
    }

    /// The sum of all samples.
    pub fn total(&self) -> f64 {
        self.sum(|_| true)
    }

    /// The sum of the samples whose leaf is `function`.
    pub fn flat(&self, function: &str) -> f64 {
        self.sum(|sample| sample.stack.first().is_some_and(|leaf| leaf.is(function)))
    }

    /// The sum of the samples that have `function` anywhere.
    pub fn cum(&self, function: &str) -> f64 {
        self.sum(|sample| sample.has(function))
    }

    /// What follows `key: ` in a comment.
    pub fn comment(&self, key: &str) -> Option<&str> {
        let mut comments = self.comments.iter();
        comments.find_map(|comment| comment.strip_prefix(key)?.strip_prefix(": "))
    }

    /// An entry of the string table, for the indices in `raw`.
    pub fn string(&self, index: i64) -> &str {
        &self.raw.string_table[index as usize]
    }
}

fn frames_by_location(raw: &raw::Profile) -> HashMap<u64, Vec<Frame>> {
    let functions: HashMap<_, _> = raw.function.iter().map(|it| (it.id, it)).collect();
    let frame = |line: &raw::Line| {
        let function = functions[&line.function_id];
        Frame {
            name: raw.string_table[function.name as usize].clone(),
            file: raw.string_table[function.filename as usize].clone(),
            line: line.line,
        }
    };
    let frames = |location: &raw::Location| match &location.line[..] {
        [] => vec![Frame {
            name: format!("{:#x}", location.address),
            file: String::new(),
            line: 0,
        }],
        lines => lines.iter().map(frame).collect(),
    };
    raw.location.iter().map(|it| (it.id, frames(it))).collect()
}

impl fmt::Display for Profile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "total {}, comments {:?}", self.total(), self.comments)?;
        let mut samples: Vec<_> = self.samples.iter().filter(|it| it.value != 0).collect();
        samples.sort_by_key(|sample| -sample.value);
        for sample in samples.iter().take(15) {
            let names: Vec<_> = sample.stack.iter().take(12).map(|it| &*it.name).collect();
            let stack = names.join(" < ");
            writeln!(out, "{:>14} {:?} {stack}", sample.value, sample.labels)?;
        }
        Ok(())
    }
}
