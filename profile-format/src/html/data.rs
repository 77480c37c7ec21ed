//! The JSON that the page reads.

use profiled_spec::Kind;
use serde_core::ser::{Serialize, SerializeMap, Serializer};

use super::{Report, stacks};
use crate::frames::{Frames, line_numbers};
use crate::json::{Object, Value};
use crate::{
    IndexSet, LabelValue, MemoryPoint, Profile, SAMPLES_LOST, ValueType, escape, marks, names,
    origin, text,
};

/// More points than a screen has pixels would only make the file larger.
const MAX_MEMORY_POINTS: usize = 2000;

/// All of the page's data.
pub(super) struct Data<'a>(pub &'a Report<'a>);

impl Serialize for Data<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let profiles = self.0.profiles.iter();
        let cards: Vec<Card<'_>> = profiles
            .filter(|(_, profile)| !profile.sample_types.is_empty())
            .map(|&(kind, profile)| Card { kind, profile })
            .collect();
        let mut map = out.serialize_map(None)?;
        map.serialize_entry("time", &marks::json_table(self.0.marks))?;
        map.serialize_entry("memory", &memory(self.0.memory))?;
        map.serialize_entry("profiles", &cards)?;
        map.end()
    }
}

/// One profile of the page.
struct Card<'a> {
    kind: &'a str,
    profile: &'a Profile,
}

impl Serialize for Card<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut map = out.serialize_map(None)?;
        for (key, value) in self.header() {
            map.serialize_entry(key, &value)?;
        }
        let frames = Frames::of(self.profile);
        map.serialize_entry("functions", &functions(self.profile, &frames))?;
        let (locations, location_numbers) = distinct(locations(self.profile, &frames));
        map.serialize_entry("locations", &locations)?;
        let (label_sets, label_set_numbers) = distinct(label_sets(self.profile));
        map.serialize_entry("labelSets", &label_sets)?;
        let packed = stacks::pack(self.profile, &location_numbers, &label_set_numbers);
        map.serialize_entry("stacks", &packed.stacks)?;
        map.serialize_entry("labels", &packed.labels)?;
        map.serialize_entry("values", &packed.values)?;
        map.end()
    }
}

impl Card<'_> {
    fn header(&self) -> Vec<(&'static str, Value)> {
        let profile = self.profile;
        let kind = Kind::from_name(self.kind).filter(|kind| kind.is_profile());
        let types = 0..profile.sample_types.len();
        vec![
            ("kind", shown(self.kind)),
            (
                "title",
                shown(kind.map_or(self.kind, |kind| kind.info().title)),
            ),
            ("opensOn", profile.default_index().into()),
            ("started", profile.time_nanos.into()),
            ("duration", profile.duration_nanos.into()),
            ("taken", profile.samples_taken().into()),
            ("live", profile.samples_live().into()),
            ("lost", profile.noted(SAMPLES_LOST).unwrap_or(0).into()),
            ("listsThreads", text::lists_threads(profile).into()),
            (
                "comments",
                profile.comments.iter().map(|it| shown(it)).collect(),
            ),
            (
                "types",
                types.map(|index| sample_type(profile, index)).collect(),
            ),
        ]
    }
}

fn sample_type(profile: &Profile, index: usize) -> Value {
    let ValueType { name, unit } = &profile.sample_types[index];
    let mut known = profiled_spec::profiles().flat_map(|(_, info)| info.sample_types);
    let known = known.find(|it| it.name == &**name || it.go_name == Some(name));
    let title = known.map_or(&**name, |it| it.title);
    serde_json::json!({
        "name": shown(name),
        "unit": shown(unit),
        "title": shown(title),
        "change": text::change(profile, index),
    })
}

fn shown(text: &str) -> Value {
    escape::terminal(text).into()
}

/// Rows of time since the first, live bytes and resident bytes. Thinning keeps the peaks.
fn memory(points: &[MemoryPoint]) -> Vec<[u64; 3]> {
    let row = |run: &[MemoryPoint]| {
        let live = run.iter().fold(0, |max, point| point.live_bytes.max(max));
        let resident = run.iter().fold(0, |max, point| point.rss_bytes.max(max));
        [run[0].at_ns.saturating_sub(points[0].at_ns), live, resident]
    };
    let step = points.len().div_ceil(MAX_MEMORY_POINTS).max(1);
    points.chunks(step).map(row).collect()
}

fn functions(profile: &Profile, frames: &Frames) -> Vec<Object> {
    let named = (0..).zip(&frames.names).zip(frames.roles(profile));
    let objects = named.map(|((number, name), role)| {
        Object(vec![
            ("name", shown(name)),
            ("short", shown(&names::short(name))),
            ("file", shown(frames.file(number))),
            ("crate", shown(origin::package(name))),
            ("origin", role.origin.name().into()),
            ("scaffolding", role.is_scaffolding.into()),
            ("standIn", frames.is_stand_in(number).into()),
            ("goBetween", role.is_go_between.into()),
        ])
    });
    objects.collect()
}

/// Each location as functions and lines by turns, outermost first. The page shows no addresses, so
/// many of them are equal.
fn locations(profile: &Profile, frames: &Frames) -> impl Iterator<Item = Vec<u32>> {
    (0..).zip(&profile.locations).map(|(index, location)| {
        let names = frames.at(index).iter().rev();
        let places = names.zip(line_numbers(location).rev());
        places.flat_map(|(&name, line)| [name, line]).collect()
    })
}

/// Each set as pairs of a key and a value. Numbers, such as an allocation's size, make poor
/// filters, so only a list of threads keeps them.
fn label_sets(profile: &Profile) -> impl Iterator<Item = Vec<Vec<Value>>> {
    let keeps_numbers = text::lists_threads(profile);
    profile.label_sets.iter().map(move |set| {
        set.iter()
            .filter(|label| keeps_numbers || matches!(label.value, LabelValue::Text(_)))
            .map(|label| vec![shown(&label.key), shown(&text::label_value(label))])
            .collect()
    })
}

/// The distinct items, and the index among them of each of `items`.
fn distinct<T: std::hash::Hash + Eq>(items: impl Iterator<Item = T>) -> (Vec<T>, Vec<u32>) {
    let mut set = IndexSet::default();
    let indices = items.map(|item| set.insert_full(item).0 as u32).collect();
    (set.into_iter().collect(), indices)
}
