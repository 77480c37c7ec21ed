//! The JSON that the page reads.

use std::fmt::{Display, Write};

use super::{Report, stacks};
use crate::frames::{Frames, line_numbers};
use crate::{
    LabelValue, MemoryPoint, Numbered, Profile, SAMPLES_LOST, escape, marks, names, origin, text,
};

/// More points than a screen has pixels would only make the file larger.
const MAX_MEMORY_POINTS: usize = 2000;

pub(super) fn json(report: &Report<'_>) -> String {
    let mut out = format!("{{\"time\":{},\"memory\":", marks::json(report.marks));
    memory(&mut out, report.memory);
    out.push_str(",\"profiles\":");
    let shown = report
        .profiles
        .iter()
        .filter(|(_, profile)| !profile.sample_types.is_empty());
    array(&mut out, shown, |out, (kind, profile)| {
        out.push_str("{\"kind\":");
        string(out, kind);
        header(out, profile);
        samples(out, profile);
        out.push('}');
    });
    out + "}"
}

fn array<T>(
    out: &mut String,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut String, T),
) {
    out.push('[');
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        write(out, item);
    }
    out.push(']');
}

fn numbers(out: &mut String, numbers: &[impl Display]) {
    array(out, numbers, |out, number| {
        let _ = write!(out, "{number}");
    });
}

fn string(out: &mut String, text: &str) {
    escape::json(out, &escape::terminal(text));
}

/// Rows of time since the first, live bytes and resident bytes. Thinning keeps the peaks.
fn memory(out: &mut String, points: &[MemoryPoint]) {
    let step = points.len().div_ceil(MAX_MEMORY_POINTS).max(1);
    array(out, points.chunks(step), |out, run| {
        let live = run.iter().fold(0, |most, point| point.live_bytes.max(most));
        let resident = run.iter().fold(0, |most, point| point.rss_bytes.max(most));
        numbers(
            out,
            &[run[0].at_ns.saturating_sub(points[0].at_ns), live, resident],
        );
    });
}

fn header(out: &mut String, profile: &Profile) {
    let count = |it: Option<u64>| it.map_or("null".into(), |it| it.to_string());
    let _ = write!(
        out,
        ",\"opensOn\":{},\"started\":{},\"duration\":{},\"taken\":{},\"live\":{},\"lost\":{},\"listsThreads\":{}",
        profile.default_index(),
        profile.time_nanos,
        profile.duration_nanos,
        count(profile.samples_taken()),
        count(profile.samples_live()),
        profile.noted(SAMPLES_LOST).unwrap_or(0),
        text::lists_threads(profile),
    );
    out.push_str(",\"comments\":");
    array(out, &profile.comments, |out, comment| string(out, comment));
    out.push_str(",\"types\":");
    array(out, &profile.sample_types, |out, sample_type| {
        array(out, [&sample_type.name, &sample_type.unit], |out, text| {
            string(out, text)
        });
    });
}

fn samples(out: &mut String, profile: &Profile) {
    let frames = Frames::of(profile);
    functions(out, profile, &frames);
    let locations = locations(out, profile, &frames);
    let label_sets = label_sets(out, profile);
    let packed = stacks::pack(profile, &locations, &label_sets);
    out.push_str(",\"stacks\":");
    numbers(out, &packed.stacks);
    out.push_str(",\"labels\":");
    numbers(out, &packed.labels);
    out.push_str(",\"values\":");
    array(out, &packed.values, |out, column| numbers(out, column));
}

fn functions(out: &mut String, profile: &Profile, frames: &Frames) {
    out.push_str(",\"functions\":");
    let named = (0..).zip(&frames.names).zip(frames.roles(profile));
    array(out, named, |out, ((number, name), role)| {
        let file = frames.file(number);
        for (key, text) in [
            ("{\"name\":", &**name),
            (",\"short\":", &names::short(name)),
            (",\"file\":", file),
            (",\"crate\":", origin::package(name)),
        ] {
            out.push_str(key);
            string(out, text);
        }
        let _ = write!(
            out,
            ",\"origin\":\"{}\",\"scaffolding\":{},\"goBetween\":{}}}",
            role.origin.name(),
            role.is_scaffolding,
            role.is_go_between,
        );
    });
}

/// Writes each distinct location as functions and lines by turns, outermost first. Addresses don't
/// show, so many of the profile's locations get one number.
fn locations(out: &mut String, profile: &Profile, frames: &Frames) -> Vec<u32> {
    let mut distinct = Numbered::<Vec<u32>>::default();
    let mut renumbered = Vec::new();
    for (index, location) in (0..).zip(&profile.locations) {
        let places = frames
            .at(index)
            .iter()
            .rev()
            .zip(line_numbers(location).rev());
        renumbered.push(distinct.number(places.flat_map(|(&name, line)| [name, line]).collect()));
    }
    out.push_str(",\"locations\":");
    array(out, distinct.iter(), |out, places| numbers(out, places));
    renumbered
}

/// Writes each distinct set as pairs of a key and a value. Numbers, such as an allocation's size,
/// make poor filters, so only a list of threads keeps them.
fn label_sets(out: &mut String, profile: &Profile) -> Vec<u32> {
    let keeps_numbers = text::lists_threads(profile);
    let mut distinct = Numbered::<Vec<[String; 2]>>::default();
    let mut renumbered = Vec::new();
    for set in &profile.label_sets {
        let kept = set
            .iter()
            .filter(|label| keeps_numbers || matches!(label.value, LabelValue::Text(_)));
        renumbered.push(
            distinct.number(
                kept.map(|label| [label.key.to_string(), text::label_value(label)])
                    .collect(),
            ),
        );
    }
    out.push_str(",\"labelSets\":");
    array(out, distinct.iter(), |out, set| {
        array(out, set, |out, pair| {
            array(out, pair, |out, text| string(out, text))
        });
    });
    renumbered
}
