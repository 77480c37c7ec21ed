//! Builds the profile model from rows.

use std::hash::BuildHasher;
use std::sync::Arc;

use profiled_format::frame_filter::{self, Shown};
use profiled_format::{Builder, Label, Line, Mapping, Profile, Sample, Samples};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Stack;
use super::rows::{Detail, Row};
use super::shorten::marker_name;
use super::stack::{Head, PROFILER};
use super::symbols::Names;
use crate::sys::module_map;

/// A profile as it is being built.
struct Draft {
    builder: Builder,
    names: Names,
    /// Whether its stacks begin wherever the thread was.
    is_interrupted: bool,
    /// By address and generation.
    locations: FxHashMap<(u64, u32, Shown), u32>,
    labels: FxHashMap<(Head, Detail), u32>,
}

/// Without `symbols`, locations have addresses only.
pub fn build(types: &[(&str, &str)], mut rows: Vec<&Row>, symbols: bool) -> Profile {
    let mut draft = Draft {
        builder: Builder::new(types),
        names: if symbols {
            Names::of(rows.iter().map(|it| &*it.stack))
        } else {
            Names::none()
        },
        is_interrupted: types.iter().any(|it| frame_filter::interrupts(it.0)),
        locations: FxHashMap::default(),
        labels: FxHashMap::default(),
    };
    if let Some(executable) = draft.names.module_map.loaded.first() {
        draft.builder.mapping(mapping(executable));
    }
    // Like stacks side by side compress better.
    rows.sort_by(|a, b| (a.stack.frames.iter().rev()).cmp(b.stack.frames.iter().rev()));
    let mut samples = DistinctSamples::default();
    samples
        .all
        .reserve_frames(rows.iter().map(|it| it.stack.frames.len() + 1).sum());
    let mut stack = Vec::new();
    for row in rows {
        let values = rounded(row);
        if values != [0; 5] {
            draft.locate(&row.stack, &mut stack);
            samples.add(Sample {
                stack: &stack,
                values: &values[..types.len()],
                labels: draft.labels(row),
            });
        }
    }
    let mut profile = draft.builder.finish();
    profile.samples = samples.all;
    profile.note_named_mappings();
    profile
}

/// Each row rounds up from a fraction of its own, which is random but never changes. So sums over
/// many rows are unbiased, and a value that grows is never shown to fall.
fn rounded(row: &Row) -> [i64; 5] {
    let hash = FxBuildHasher.hash_one((&row.stack, &row.detail));
    let fraction = ((hash % 251) as f64 + 0.5) / 251.0;
    row.values
        .map(|it| it.floor() as i64 + i64::from(it - it.floor() > fraction))
}

/// Sums the rows that differ only in what a profile doesn't show, as scrapers match samples by
/// their addresses and labels.
#[derive(Default)]
struct DistinctSamples {
    all: Samples,
    by_hash: FxHashMap<u64, usize>,
}

impl DistinctSamples {
    fn add(&mut self, sample: Sample<'_>) {
        let hash = FxBuildHasher.hash_one((sample.stack, sample.labels));
        let index = *self.by_hash.entry(hash).or_insert(self.all.len());
        let is_same = |it: Sample<'_>| (it.stack, it.labels) == (sample.stack, sample.labels);
        if index < self.all.len() && is_same(self.all.get(index)) {
            let sums = self.all.values_mut(index).iter_mut();
            sums.zip(sample.values)
                .for_each(|(sum, value)| *sum += value);
        } else {
            self.all.push(sample);
        }
    }
}

/// A frame that has only a name. Scrapers tell frames apart by address, so it gets one in the
/// lowest pages, which hold no code.
fn named_location(builder: &mut Builder, name: &str) -> u32 {
    let function = builder.function(name, "", "");
    let address = 1 + FxBuildHasher.hash_one(name) % 0xfff1;
    builder.location(None, address, &[Line { function, line: 0 }])
}

fn mapping(mapping: &module_map::Mapping) -> Mapping {
    Mapping {
        start: mapping.range.start,
        limit: mapping.range.end,
        offset: mapping.file_offset,
        file: mapping.path.to_string_lossy().into(),
        build_id: mapping.build_id.as_str().into(),
        has_functions: false,
    }
}

impl Draft {
    fn locate(&mut self, stack: &Stack, into: &mut Vec<u32>) {
        let Self {
            builder,
            names,
            is_interrupted,
            locations,
            ..
        } = self;
        let generation = stack.head.generation;
        into.clear();
        into.extend(names.root(stack).map(|name| named_location(builder, name)));
        let ends_in_profiler = names.filter(stack, |address, shown| {
            into.push(
                *locations
                    .entry((address, generation, shown))
                    .or_insert_with(|| {
                        if let Some(name) = marker_name(address) {
                            return named_location(builder, name);
                        }
                        let line = |frame: &Arc<profiled_symbols::Frame>| Line {
                            function: builder.function(&frame.name, &frame.mangled, &frame.file),
                            line: frame.line,
                        };
                        let lines: Vec<_> = shown
                            .pick(names.at(address, generation))
                            .map(line)
                            .collect();
                        let found = names.module_map.find(address, generation);
                        let mapping = found.map(|it| builder.mapping(mapping(it)));
                        builder.location(mapping, address, &lines)
                    }),
            );
        });
        if into.is_empty() || ends_in_profiler && *is_interrupted {
            into.push(named_location(builder, PROFILER));
        }
        into.reverse();
    }

    fn labels(&mut self, Row { stack, detail, .. }: &Row) -> u32 {
        *self
            .labels
            .entry((stack.head, detail.clone()))
            .or_insert_with(|| {
                let mut labels = match *detail {
                    Detail::None | Detail::Waiter(_) => Vec::new(),
                    Detail::Size(bytes) => vec![Label::number("bytes", bytes as i64, "bytes")],
                    Detail::State(state) => vec![Label::text("state", state.name())],
                    Detail::Thread(tid, state) => vec![
                        Label::text("state", state.name()),
                        Label::number("tid", tid.into(), ""),
                    ],
                    Detail::Future(age, idle) => vec![
                        Label::text("state", "pending"),
                        Label::number("age", age as i64, "nanoseconds"),
                        Label::number("last_poll", idle as i64, "nanoseconds"),
                    ],
                };
                let thread = Some(("thread", stack.thread())).filter(|it| !it.1.is_empty());
                for (key, value) in stack.labels().into_iter().chain(thread) {
                    if labels.iter().all(|it| *it.key != *key) {
                        labels.push(Label::text(key, value));
                    }
                }
                self.builder.labels(labels)
            })
    }
}
