//! The summary's tables of the costliest functions and places.

use profiled_format::places::{self, Grain, Place};
use profiled_format::{Origin, Profile, top, units};
use profiled_spec::{Kind, SampleType};

use super::page::{Page, Row};
use super::sections::index;

const MAX_FUNCTIONS: usize = 10;
const MAX_PLACES: usize = 5;
/// With fewer samples than this, a figure may be off by a third.
const FEW_SAMPLES: i64 = 10;
const MIN_SHARE: f64 = 0.005;

const ALLOCATED: [SampleType; 2] = [SampleType::ALLOC_SPACE, SampleType::ALLOC_OBJECTS];
const LIVE: [SampleType; 2] = [SampleType::INUSE_SPACE, SampleType::INUSE_OBJECTS];

/// `of_leaks` says that the reader has asked what is live.
pub(super) fn of(page: &mut Page, kind: Kind, profile: &Profile, of_leaks: bool) {
    let info = kind.info().profile.as_ref();
    let Some((info, title)) = info.and_then(|it| Some((it, it.place_title?))) else {
        return;
    };
    // Where `memcpy` or `HashMap` comes first, the reader needs to know who called it.
    if kind == Kind::Cpu && functions(page, profile) {
        return;
    }
    let grain = match kind {
        Kind::Cpu => Grain::Functions,
        Kind::Mem | Kind::Lock => Grain::Lines,
        _ => Grain::Calls,
    };
    let tables = Tables {
        profile,
        places: places::of(profile, grain),
        is_estimated: kind == Kind::Mem && profile.period > 1,
        names_threads: !matches!(kind, Kind::Cpu | Kind::Mem),
    };
    let others = info.sample_types.iter().copied();
    let others = others.filter(|&it| it != info.default_type && it != SampleType::SAMPLES);
    let all = Vec::from_iter([info.default_type].into_iter().chain(others));
    let columns: &[&[SampleType]] = match kind {
        Kind::Mem if of_leaks => &[&LIVE, &[SampleType::PEAK_SPACE]],
        Kind::Mem => &[&ALLOCATED, &LIVE],
        _ => &[&all],
    };
    columns.iter().for_each(|it| tables.add(page, it, title));
}

/// Adds the functions that took the most CPU time, and says whether the first is the program's own.
fn functions(page: &mut Page, profile: &Profile) -> bool {
    let [top, counts] = ["cpu", "samples"].map(|it| top::functions(profile, index(profile, it)));
    let row = |it: &top::Row| {
        let counted = counts.rows.iter().find(|row| row.name == it.name);
        // A row such as `[profiler]` may have no samples: its time comes from the clocks.
        let samples = counted.map_or("-".into(), |it| units::count(it.flat as u64));
        let [flat, cum] = [it.flat, it.cum].map(|part| units::percent(part, top.total));
        Row {
            cells: vec![flat, cum, samples],
            share: it.flat as f64 / top.total as f64,
            name: places::brief(&it.name),
        }
    };
    let rows = top.rows.iter().take(MAX_FUNCTIONS).map(row);
    let rows: Vec<_> = rows.filter(|it| it.share >= MIN_SHARE).collect();
    page.table(&["self", "total", "samples", "function"], &rows);
    let first = top.rows.first();
    first.is_none_or(|it| it.role.origin == Origin::Own)
}

struct Tables<'a> {
    profile: &'a Profile,
    places: Vec<Place>,
    /// Whether each sample stands for many.
    is_estimated: bool,
    names_threads: bool,
}

impl Tables<'_> {
    /// Adds the places that have the most of the first column.
    fn add(&self, page: &mut Page, columns: &[SampleType], place_title: &str) {
        let first = index(self.profile, columns[0].name);
        let total = self.profile.total(first);
        let row = |place: &Place| {
            let mut cells = vec![units::percent(place.values[first], total)];
            cells.extend(columns.iter().map(|it| self.cell(place, it.name)));
            let threads = match &place.threads[..] {
                [only] if self.names_threads => format!(", on {only}"),
                [first, more @ ..] if self.names_threads => {
                    format!(", on {first} and {} more", more.len())
                }
                _ => String::new(),
            };
            Row {
                cells,
                share: place.values[first] as f64 / total as f64,
                name: format!(
                    "{}{threads}{}",
                    place.name,
                    units::basis(self.few_samples(place, columns))
                ),
            }
        };
        let ranked = places::ranked(&self.places, first);
        let rows = ranked.into_iter().take(MAX_PLACES).map(row);
        let rows: Vec<_> = rows.filter(|it| it.share >= MIN_SHARE).collect();
        let mut titles = vec!["share"];
        titles.extend(columns.iter().map(|it| it.column).chain([place_title]));
        page.table(&titles, &rows);
    }

    /// How many samples a place's bytes and objects are scaled from, if only a handful.
    fn few_samples(&self, place: &Place, columns: &[SampleType]) -> Option<u64> {
        let columns = <[SampleType; 2]>::try_from(columns)
            .ok()
            .filter(|_| self.is_estimated)?;
        let [bytes, objects] = columns.map(|it| place.values[index(self.profile, it.name)]);
        let samples = (bytes / self.profile.period).max(1);
        (samples < FEW_SAMPLES && samples < objects).then_some(samples as u64)
    }

    fn cell(&self, place: &Place, sample_type: &str) -> String {
        let at = index(self.profile, sample_type);
        let (value, unit) = (place.values[at], &*self.profile.sample_types[at].unit);
        if unit != "count" || !self.is_estimated {
            return units::format(value, unit);
        }
        // Two digits are all that the samples vouch for.
        let step = 10_i64.pow(value.max(10).ilog10() - 1);
        format!("~{}", units::format((value + step / 2) / step * step, unit))
    }
}
