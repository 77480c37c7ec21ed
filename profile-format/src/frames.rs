//! A profile's stacks as function names: the level at which tables and flame graphs compare frames.

use crate::origin::{Program, Role};
use crate::{IndexSet, Location, Profile, Text};

/// Numbers a profile's distinct function names, and expands its locations into them.
pub struct Frames {
    /// Each distinct name. A frame without one is called after its binary, as in `[libc.so.6]`.
    pub names: Vec<Text>,
    /// For each name, its source file and its binary's path, where known.
    sources: Vec<(Text, Text)>,
    /// The names of all locations, end to end.
    expanded: Vec<u32>,
    /// Location `i` spans `starts[i]..starts[i + 1]` of `expanded`.
    starts: Vec<usize>,
}

impl Frames {
    /// Names the frames of `profile`.
    pub fn of(profile: &Profile) -> Self {
        let mut frames = Frames {
            names: Vec::new(),
            sources: Vec::new(),
            expanded: Vec::new(),
            starts: vec![0],
        };
        let mut names = IndexSet::<Text>::default();
        let mut of_function = vec![None; profile.functions.len()];
        let mut is_inlined = vec![false; profile.functions.len()];
        for line in profile
            .locations
            .iter()
            .flat_map(|it| it.lines.iter().rev().skip(1))
        {
            is_inlined[line.function as usize] = true;
        }
        let none = Text::default();
        for location in &profile.locations {
            let binary = location
                .mapping
                .map_or(&none, |index| &profile.mappings[index as usize].file);
            let mut number = |name: &Text, file: &Text| {
                let (number, is_new) = names.insert_full(name.clone());
                if is_new {
                    frames.sources.push((file.clone(), binary.clone()));
                } else if frames.sources[number].0.is_empty() {
                    frames.sources[number].0 = file.clone();
                }
                number as u32
            };
            if location.lines.is_empty() {
                frames.expanded.push(number(&unnamed(binary), &none));
            }
            for line in &location.lines {
                let function = &profile.functions[line.function as usize];
                frames.expanded.push(if function.name.is_empty() {
                    number(&unnamed(binary), &none)
                } else {
                    *of_function[line.function as usize].get_or_insert_with(|| {
                        let placed = is_inlined[line.function as usize]
                            .then(|| crate::names::with_file(&function.name, &function.file));
                        let placed = placed.flatten().map(Text::from);
                        number(placed.as_ref().unwrap_or(&function.name), &function.file)
                    })
                });
            }
            frames.starts.push(frames.expanded.len());
        }
        frames.names = names.into_iter().collect();
        frames
    }

    /// The names at the location with this index, innermost first. Never empty.
    #[inline]
    pub fn at(&self, location: u32) -> &[u32] {
        &self.expanded[self.starts[location as usize]..self.starts[location as usize + 1]]
    }

    /// The names along a sample's stack, leaf first.
    #[inline]
    pub fn along(&self, stack: &[u32]) -> impl DoubleEndedIterator<Item = u32> {
        stack
            .iter()
            .flat_map(|&location| self.at(location))
            .copied()
    }

    /// The source file of a name, or an empty string.
    pub fn file(&self, name: u32) -> &str {
        &self.sources[name as usize].0
    }

    /// Whether a name, such as `[truncated]`, says something of its stack and is no code at all.
    pub fn is_stand_in(&self, name: u32) -> bool {
        let (_, binary) = &self.sources[name as usize];
        binary.is_empty() && self.names[name as usize].starts_with('[')
    }

    /// The role of each of `names`.
    pub fn roles(&self, profile: &Profile) -> Vec<Role> {
        let executable = profile.mappings.first().map_or("", |mapping| &mapping.file);
        let program = Program::of(&self.names, executable);
        let named = self.names.iter().zip(&self.sources);
        named
            .map(|(name, (file, binary))| Role::of(name, file, program.origin(name, file, binary)))
            .collect()
    }
}

/// The line number of each of a location's names, in the order of [`Frames::at`]; 0 if unknown.
pub(crate) fn line_numbers(location: &Location) -> impl DoubleEndedIterator<Item = u32> {
    let unnamed = location.lines.is_empty().then_some(0);
    location.lines.iter().map(|line| line.line).chain(unnamed)
}

/// The last component of a path, which may come from another system.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// What Go's `pprof` calls a frame that has no name.
fn unnamed(binary: &str) -> Text {
    match binary {
        "" => "<unknown>".into(),
        path => format!("[{}]", file_name(path)).into(),
    }
}
