//! Builds the profile model from rows.

use profiled_format::frame_filter::Shown;
use profiled_format::{Builder, Label, Line, Mapping, Profile};
use rustc_hash::FxHashMap;

use super::Stack;
use super::rows::{Detail, Row};
use super::stack::{Head, PROFILER};
use super::symbols::Names;
use crate::sys::module_map;

struct Draft {
    builder: Builder,
    names: Names,
    has_names: bool,
    /// By address and generation.
    locations: FxHashMap<(u64, u32, Shown), u32>,
    labels: FxHashMap<(Head, Detail), u32>,
}

/// Without `symbols`, locations have addresses only.
pub fn build(types: &[(&str, &str)], rows: Vec<&Row>, symbols: bool) -> Profile {
    let mut draft = Draft {
        builder: Builder::new(types),
        names: if symbols {
            Names::of(rows.iter().map(|it| &*it.stack))
        } else {
            Names::none()
        },
        has_names: symbols,
        locations: FxHashMap::default(),
        labels: FxHashMap::default(),
    };
    if let Some(executable) = draft.names.module_map.loaded.first() {
        draft.builder.mapping(mapping(executable, symbols));
    }
    let (mut locations, mut carried) = (Vec::new(), [0.0; 5]);
    for row in rows {
        // What rounding takes from one row goes to the next that has any, so that totals hold.
        let values: [i64; 5] = std::array::from_fn(|at| match row.values[at] {
            0.0 => 0,
            value => {
                let rounded = (value + carried[at]).round();
                let rounded = if rounded * value < 0.0 { 0.0 } else { rounded };
                carried[at] += value - rounded;
                rounded as i64
            }
        });
        if values != [0; 5] {
            draft.locate(&row.stack, &mut locations);
            let labels = draft.labels(row);
            draft
                .builder
                .sample(&locations, &values[..types.len()], labels);
        }
    }
    let mut profile = draft.builder.finish();
    // Like stacks side by side compress better.
    profile.samples.sort();
    profile
}

fn mapping(mapping: &module_map::Mapping, has_functions: bool) -> Mapping {
    Mapping {
        start: mapping.range.start,
        limit: mapping.range.end,
        offset: mapping.file_offset,
        file: mapping.path.to_string_lossy().into(),
        build_id: mapping.build_id.as_str().into(),
        has_functions,
    }
}

impl Draft {
    fn locate(&mut self, stack: &Stack, into: &mut Vec<u32>) {
        let Self {
            builder,
            names,
            has_names,
            locations,
            ..
        } = self;
        let generation = stack.head.generation;
        into.clear();
        into.extend(names.root(stack).map(|name| builder.named_location(name)));
        names.filter(stack, |address, shown| {
            into.push(
                *locations
                    .entry((address, generation, shown))
                    .or_insert_with(|| {
                        let line = |frame: &profiled_symbols::Frame| Line {
                            function: builder.function(&frame.name, &frame.mangled, &frame.file),
                            line: frame.line,
                        };
                        let lines: Vec<_> = shown
                            .pick(names.at(address, generation))
                            .map(line)
                            .collect();
                        let found = names.module_map.find(address, generation);
                        let mapping = found.map(|it| builder.mapping(mapping(it, *has_names)));
                        builder.location(mapping, address, &lines)
                    }),
            );
        });
        if into.is_empty() {
            into.push(builder.named_location(PROFILER));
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
