//! Rewrites stacks, so that the usual sums by function answer another question. Totals stay the same.

use profiled_format::frames::{self, Frames};
use profiled_format::{Function, IndexSet, Line, Location, Origin, Profile, Sample, Samples, text};

use crate::filter;

const NO_OWN_CODE: &str = "[no own code]";
/// What the names of all lines may take, and how much more each line allows.
const FREE_TEXT: usize = 64 << 20;
const MAX_TEXT_PER_LINE: usize = 1024;

#[derive(clap::Args)]
pub struct Reshape {
    /// Charge everything to the innermost function of the program's own crates
    #[arg(long)]
    own: bool,
    /// Split by the values of this label, such as `thread`
    #[arg(long, value_name = "LABEL")]
    pub by: Option<String>,
}

/// Where `--by` puts a label's value.
#[derive(Clone, Copy, PartialEq)]
pub enum LabelFrame {
    /// Above the stack, for a flame graph.
    Root,
    /// In place of the stack, for a table.
    Alone,
}

impl Reshape {
    pub fn apply(&self, profiles: &mut [Profile], label_frame: LabelFrame) -> Result<(), String> {
        if let Some(key) = &self.by
            && !filter::labels(profiles).any(|label| *label.key == **key)
        {
            return Err(filter::missing_label(profiles, key, key));
        }
        for profile in profiles {
            if self.own {
                keep_own_frames(profile);
            }
            if let Some(key) = &self.by {
                add_label_frames(profile, key, label_frame);
            }
        }
        Ok(())
    }
}

fn keep_own_frames(profile: &mut Profile) {
    let frames = Frames::of(profile);
    let roles = frames.roles(profile);
    let mut is_own = Vec::new();
    for (index, location) in (0..).zip(&mut profile.locations) {
        let own = |name: &u32| roles[*name as usize].origin == Origin::Own;
        let mut names = frames.at(index).iter();
        is_own.push(names.clone().any(own));
        if is_own[index as usize] {
            location.lines.retain(|_| names.next().is_some_and(own));
        }
    }
    // A stand-in such as `[unsampled]` could be own code, and so could an unnamed frame of the executable.
    let is_unknown = |(at, location): (u32, &Location)| match location.mapping {
        Some(mapping) => mapping == 0 && location.lines.is_empty(),
        None => frames.is_stand_in(frames.at(at)[0]),
    };
    let is_unknown: Vec<bool> = (0..).zip(&profile.locations).map(is_unknown).collect();
    let nobody = add_frame(profile, NO_OWN_CODE);
    rewrite_stacks(profile, |sample, stack| {
        stack.extend(sample.stack.iter().filter(|&&at| is_own[at as usize]));
        if stack.is_empty() {
            let unknown = sample.stack.iter().find(|&&at| is_unknown[at as usize]);
            stack.push(*unknown.unwrap_or(&nobody));
        }
    });
}

fn add_label_frames(profile: &mut Profile, key: &str, label_frame: LabelFrame) {
    let mut names = IndexSet::default();
    let first = profile.locations.len();
    let sets = profile.label_sets.iter().map(|set| {
        let values: Vec<String> = set
            .iter()
            .filter(|it| &*it.key == key)
            .map(text::label_value)
            .collect();
        let name = if values.is_empty() {
            format!("[no {key}]")
        } else {
            format!("[{key}={}]", values.join(","))
        };
        (first + names.insert_full(name).0) as u32
    });
    let of_set: Vec<u32> = sets.collect();
    for name in &names {
        add_frame(profile, name);
    }
    rewrite_stacks(profile, |sample, stack| {
        if label_frame == LabelFrame::Root {
            stack.extend(sample.stack);
        }
        stack.push(of_set[sample.labels as usize]);
    });
}

/// Makes each line of a function a function of its own, as in `app::parse (src/main.rs:12)`.
pub fn split_lines(profile: &mut Profile) -> Result<(), &'static str> {
    let mut distinct = IndexSet::default();
    for line in profile.locations.iter_mut().flat_map(|it| &mut it.lines) {
        line.function = distinct.insert_full(*line).0 as u32;
    }
    if distinct.iter().all(|it| it.line == 0) && !profile.samples.is_empty() {
        return Err("it has no line numbers; in Rust they need `debug = 1`");
    }
    let size = |it: &Line| {
        let function = &profile.functions[it.function as usize];
        function.name.len() + function.file.len()
    };
    if distinct.iter().map(size).sum::<usize>() > FREE_TEXT + MAX_TEXT_PER_LINE * distinct.len() {
        return Err("its names are too long to repeat for each line");
    }
    let function = |Line { function, line }| {
        let mut function = profile.functions[function as usize].clone();
        if line != 0 {
            function.name =
                format!("{} ({}:{line})", function.name, short_path(&function.file)).into();
        }
        function
    };
    profile.functions = distinct.into_iter().map(function).collect();
    Ok(())
}

/// A file's name and its folder's.
fn short_path(path: &str) -> &str {
    let folder = &path[..path.len() - frames::file_name(path).len()];
    let folder = folder.strip_suffix(['/', '\\']).unwrap_or(folder);
    &path[folder.len() - frames::file_name(folder).len()..]
}

/// The index of a new location that has only a name.
fn add_frame(profile: &mut Profile, name: &str) -> u32 {
    let function = profile.functions.len() as u32;
    profile.functions.push(Function {
        name: name.into(),
        ..Function::default()
    });
    profile.locations.push(Location {
        lines: vec![Line { function, line: 0 }],
        ..Location::default()
    });
    profile.locations.len() as u32 - 1
}

/// `fill` is given each sample, and an empty stack to take the place of its own.
fn rewrite_stacks(profile: &mut Profile, fill: impl Fn(Sample<'_>, &mut Vec<u32>)) {
    let (mut samples, mut stack) = (Samples::default(), Vec::new());
    for sample in profile.samples.iter() {
        stack.clear();
        fill(sample, &mut stack);
        samples.push(Sample {
            stack: &stack,
            ..sample
        });
    }
    profile.samples = samples;
}
