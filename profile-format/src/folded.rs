//! Writes folded stacks: `root;caller;leaf 12`.

use std::io::{self, Write};

use crate::frames::Frames;
use crate::{Profile, Sample, escape};

/// A sorted line for each distinct stack, with its value of the sample type at `index`.
///
/// The format has no escapes, so a `;` within a name, as in `[u8; 4]`, becomes `:`.
pub fn write(profile: &Profile, index: usize) -> String {
    let mut out = Vec::new();
    stream(profile, index, &mut out).expect("writing to memory does not fail");
    String::from_utf8(out).expect("names are UTF-8")
}

/// The same in many small writes. The text can be hundreds of times the size of the profile.
pub fn stream(profile: &Profile, index: usize, out: &mut impl Write) -> io::Result<()> {
    let frames = Frames::of(profile);
    let names: Vec<String> = frames
        .names
        .iter()
        .map(|name| escape::terminal(name).replace(';', ":"))
        .collect();
    let mut sorted: Vec<&String> = names.iter().collect();
    sorted.sort_unstable();
    let ranks: Vec<usize> = names
        .iter()
        .map(|name| sorted.partition_point(|&other| other < name))
        .collect();
    let order = |a: &Sample<'_>, b: &Sample<'_>| {
        // Equal locations have equal names, so those at the root need no look-up.
        let pairs = a.stack.iter().rev().zip(b.stack.iter().rev());
        let shared = pairs.take_while(|(a, b)| a == b).count();
        let rest = |stack: &[u32]| stack.len() - shared;
        let rank = |name: u32| ranks[name as usize];
        let a = frames.along(&a.stack[..rest(a.stack)]).rev().map(rank);
        let b = frames.along(&b.stack[..rest(b.stack)]).rev().map(rank);
        a.cmp(b)
    };
    let mut samples: Vec<_> = profile.samples.iter().collect();
    samples.sort_unstable_by(order);
    for same in samples.chunk_by(|a, b| order(a, b).is_eq()) {
        let sum = same.iter().fold(0_i64, |sum, sample| {
            sum.saturating_add(sample.values[index])
        });
        if sum == 0 {
            continue;
        }
        let mut path = frames
            .along(same[0].stack)
            .rev()
            .map(|name| &*names[name as usize]);
        out.write_all(path.next().unwrap_or("<unknown>").as_bytes())?;
        for name in path {
            out.write_all(b";")?;
            out.write_all(name.as_bytes())?;
        }
        writeln!(out, " {sum}")?;
    }
    Ok(())
}
