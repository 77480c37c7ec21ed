//! Refuses a profile whose references expand it out of all proportion to its size.
//!
//! A sample names a location in a byte, which may stand for a thousand frames, and a function or a
//! label names a string of any length in two.

use std::io;

use profiled_format::{LabelValue, Profile, units};

use super::{MAX_DEPTH, check_count, invalid};

/// Frames, and bytes of text, that a profile of any size may expand to.
const FREE: u64 = 16 << 20;
/// How many more each of its bytes allows.
const MAX_PER_BYTE: u64 = 64;

/// `size` is that of the input, after gunzipping.
pub fn check(profile: &Profile, size: u64) -> io::Result<()> {
    let allowed = FREE.saturating_add(size.saturating_mul(MAX_PER_BYTE));
    let (frames, text) = (frames(profile)?, text_bytes(profile));
    let excess = if frames > allowed {
        format!("{} frames", units::count(frames))
    } else if text > allowed {
        format!("{} of names", units::bytes(text))
    } else {
        return Ok(());
    };
    let size = units::bytes(size);
    Err(invalid(format!(
        "its {size} expand to {excess}, which no real profile does"
    )))
}

/// The frames of all stacks, inlined ones included.
fn frames(profile: &Profile) -> io::Result<u64> {
    let inlined: Vec<usize> = profile
        .locations
        .iter()
        .map(|it| it.lines.len().max(1))
        .collect();
    let mut total = 0;
    for sample in profile.samples.iter() {
        let depth = sample.stack.iter().map(|&at| inlined[at as usize]).sum();
        check_count(depth, MAX_DEPTH, "frames in a stack")?;
        total += depth as u64;
    }
    Ok(total)
}

/// The size of the tables if each entry had its own copy of the strings that it refers to.
fn text_bytes(profile: &Profile) -> u64 {
    let functions = profile
        .functions
        .iter()
        .map(|it| it.name.len() + it.system_name.len() + it.file.len());
    let mappings = profile
        .mappings
        .iter()
        .map(|it| it.file.len() + it.build_id.len());
    let frames = profile.locations.iter().filter_map(|it| {
        Some(profile.mappings[it.mapping? as usize].file.len() * it.lines.len().max(1))
    });
    let labels = profile.label_sets.iter().flatten().map(|label| {
        let (LabelValue::Text(text) | LabelValue::Number(_, text)) = &label.value;
        label.key.len() + text.len()
    });
    let sizes = functions.chain(mappings).chain(frames).chain(labels);
    sizes.map(|size| size as u64).sum()
}
