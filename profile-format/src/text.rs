//! Writes a profile for people to read.

use std::fmt::Write;

use crate::frames::{Frames, line_numbers};
use crate::{Label, LabelValue, Profile, escape, top, units};

/// The comments and the top table, or for a `threads` profile every thread's stack.
pub fn write(profile: &Profile) -> String {
    let index = profile.default_index();
    let Some(sample_type) = profile.sample_types.get(index) else {
        return String::new();
    };
    let top = top::functions(profile, index);
    let mut out = heading(profile, index, top.total);
    out.push('\n');
    if lists_threads(profile) {
        write_threads(&mut out, profile, index);
    } else {
        out.push_str(&top.table(&sample_type.unit, usize::MAX));
    }
    out
}

/// A line such as `cpu: 1.20 s in 2.00 s`, then a line for each comment.
pub fn heading(profile: &Profile, index: usize, total: i64) -> String {
    let sample_type = &profile.sample_types[index];
    let name = escape::terminal(&sample_type.name);
    let mut out = format!("{name}: {}", units::format(total, &sample_type.unit));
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

/// Whether each sample is a thread as it stood, not a share of some cost.
pub(crate) fn lists_threads(profile: &Profile) -> bool {
    profile
        .sample_type("threads")
        .or(profile.sample_type("goroutine"))
        .is_some()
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
