//! Writes a profile for people to read.

use std::fmt::Write;

use profiled_spec::SampleType;

use crate::frames::{Frames, line_numbers};
use crate::{Label, LabelValue, Profile, escape, top, units};

/// The comments and the top table, or for a `threads` profile every thread's stack.
pub fn write(profile: &Profile) -> String {
    let index = profile.default_index();
    let Some(sample_type) = profile.sample_types.get(index) else {
        return String::new();
    };
    let top = top::functions(profile, index);
    let mut out = heading(profile, index);
    out.push('\n');
    if lists_threads(profile) {
        write_threads(&mut out, profile, index);
    } else {
        out.push_str(&top.table(&sample_type.unit, usize::MAX));
    }
    out
}

/// A line such as `cpu: 1.20 s in 2.00 s`, then a line for each comment.
pub fn heading(profile: &Profile, index: usize) -> String {
    let sample_type = &profile.sample_types[index];
    let name = escape::terminal(&sample_type.name);
    let total = change(profile, index)
        .unwrap_or_else(|| units::format(profile.total(index), &sample_type.unit));
    let mut out = format!("{name}: {total}");
    if profile.duration_nanos > 0 {
        let _ = write!(
            out,
            " in {}",
            units::duration(profile.duration_nanos as u64)
        );
    }
    out.push('\n');
    for comment in &profile.comments {
        let _ = writeln!(out, "# {}", escape::terminal(comment));
    }
    out
}

/// Where a sample type has negative values its total is a change, which this tells with its parts.
pub(crate) fn change(profile: &Profile, index: usize) -> Option<String> {
    let (net, magnitude) = (profile.total(index), profile.magnitude(index));
    let grew = net.midpoint(magnitude);
    (net != magnitude).then(|| {
        let sign = if net > 0 { "+" } else { "" };
        let amount = |value| units::format(value, &profile.sample_types[index].unit);
        let [net, grew, shrank] = [net, grew, magnitude - grew].map(amount);
        format!("a change of {sign}{net} ({grew} grew, {shrank} shrank)")
    })
}

/// Whether each sample is a thread as it stood, not a share of some cost.
pub fn lists_threads(profile: &Profile) -> bool {
    let SampleType { name, go_name, .. } = SampleType::THREADS;
    let mut names = go_name.into_iter().chain([name]);
    names.any(|name| profile.sample_type(name).is_some())
}

/// About how many bytes it takes to spell out every stack: its names, and in a list of threads its
/// files and labels too.
pub fn size_of_stacks(profile: &Profile) -> u64 {
    /// What a list of threads puts around a frame or a label.
    const LAYOUT: usize = 20;
    let (frames, is_list) = (Frames::of(profile), lists_threads(profile));
    let of_frame = |&name: &u32| {
        let around = if is_list {
            frames.file(name).len() + LAYOUT
        } else {
            1
        };
        (frames.names[name as usize].len() + around) as u64
    };
    let of_label = |label: &Label| (label.key.len() + label_value(label).len() + LAYOUT) as u64;
    let locations = 0..profile.locations.len() as u32;
    let locations: Vec<u64> = locations
        .map(|at| frames.at(at).iter().map(of_frame).sum())
        .collect();
    let sets = profile.label_sets.iter();
    let sets: Vec<u64> = sets
        .map(|set| set.iter().filter(|_| is_list).map(of_label).sum())
        .collect();
    let sizes = profile.samples.iter().flat_map(|sample| {
        let stack = sample.stack.iter().map(|&at| locations[at as usize]);
        stack.chain([sets[sample.labels as usize]])
    });
    sizes.fold(0, u64::saturating_add)
}

/// A label's value, a number in its unit.
pub fn label_value(label: &Label) -> String {
    match &label.value {
        LabelValue::Text(text) => text.to_string(),
        LabelValue::Number(number, unit) if unit.is_empty() => number.to_string(),
        LabelValue::Number(number, unit) => units::format(*number, unit),
    }
}

fn write_threads(out: &mut String, profile: &Profile, index: usize) {
    let frames = Frames::of(profile);
    for sample in profile.samples.iter() {
        let mut labels: Vec<&Label> = profile.label_sets[sample.labels as usize].iter().collect();
        if let Some(at) = labels.iter().position(|label| &*label.key == "thread") {
            labels[..=at].rotate_right(1);
        }
        let mut title = format!("{} ×", sample.values[index]);
        for label in labels {
            let _ = write!(title, " {}={}", label.key, label_value(label));
        }
        let _ = writeln!(out, "{}", escape::terminal(&title));
        for &at in sample.stack {
            let location = &profile.locations[at as usize];
            for (&name, line) in frames.at(at).iter().zip(line_numbers(location)) {
                let _ = write!(
                    out,
                    "    {}",
                    escape::terminal(&frames.names[name as usize])
                );
                let _ = match frames.file(name) {
                    _ if location.lines.is_empty() => writeln!(out, " {:#x}", location.address),
                    "" => writeln!(out),
                    file => writeln!(out, "\n        at {}:{line}", escape::terminal(file)),
                };
            }
        }
        out.push('\n');
    }
}
