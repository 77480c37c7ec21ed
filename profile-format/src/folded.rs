//! Writes folded stacks: `root;caller;leaf 12`.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::frames::Frames;
use crate::{Profile, escape};

/// A sorted line for each distinct stack, with its value of the sample type at `index`.
///
/// The format has no escapes, so a `;` within a name, as in `[u8; 4]`, becomes `:`.
pub fn write(profile: &Profile, index: usize) -> String {
    let frames = Frames::of(profile);
    let names: Vec<String> = frames
        .names
        .iter()
        .map(|name| escape::terminal(name).replace(';', ":"))
        .collect();
    let mut sums = FxHashMap::<String, i64>::default();
    for sample in profile.samples.iter() {
        let path: Vec<&str> = frames
            .along(sample.stack)
            .rev()
            .map(|name| &*names[name as usize])
            .collect();
        let line = if path.is_empty() {
            "<unknown>".to_owned()
        } else {
            path.join(";")
        };
        let sum = sums.entry(line).or_default();
        *sum = sum.saturating_add(sample.values[index]);
    }
    let mut lines: Vec<(String, i64)> = sums.into_iter().filter(|&(_, sum)| sum != 0).collect();
    lines.sort_unstable();
    let mut out = String::new();
    for (stack, sum) in lines {
        let _ = writeln!(out, "{stack} {sum}");
    }
    out
}
