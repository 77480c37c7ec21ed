//! The summary's section for each kind.

use profiled_format::top::{self, Top};
use profiled_format::{MarkStats, Profile, marks, names, units};
use profiled_spec::Kind;

use super::page::{Page, Row, plural};
use crate::trace::Finished;

const MOST_FUNCTIONS: usize = 10;
const MOST_SITES: usize = 5;
const MOST_MARKS: usize = 20;
/// A longer name is shortened to its last parts.
const LONGEST_NAME: usize = 60;

/// The heading of one profile's section.
pub(super) fn totals(page: &mut Page, kind: Kind, profile: &Profile, samples: u64) {
    let total = |name| profile.total(index(profile, name)).max(0) as u64;
    let time = |name| units::duration(total(name));
    let size = |name| units::bytes(total(name));
    let waits = || plural(total("contentions"), "wait");
    let (taken, empty) = (plural(samples, "sample"), profile.samples.is_empty());
    let (topic, totals) = match kind {
        Kind::Cpu if empty => (
            "CPU",
            "no samples: it ran too briefly, or only waited".into(),
        ),
        Kind::Cpu => ("CPU", format!("{} in {taken}", time("cpu"))),
        Kind::Mem if empty => (
            "Memory",
            "no samples; `rate=1` records every allocation".into(),
        ),
        Kind::Mem => {
            let [all, peak, live] = ["alloc_space", "peak_space", "inuse_space"].map(size);
            let sizes = format!("{all} allocated, {peak} at the peak, {live} still live");
            ("Memory", format!("{sizes} ({taken})"))
        }
        Kind::Lock if empty => ("Locks", "no contention".into()),
        Kind::Lock => ("Locks", format!("{} lost in {}", time("delay"), waits())),
        Kind::Block if empty => ("Blocked", "no waits".into()),
        Kind::Block => ("Blocked", format!("{} in {}", time("delay"), waits())),
        Kind::Wall => (
            "Wall",
            format!("{} over all threads, in {taken}", time("wall")),
        ),
        _ => ("Threads", format!("{} at the end", total("threads"))),
    };
    page.heading(topic, &totals);
}

/// The costliest places of one profile.
pub(super) fn places(page: &mut Page, kind: Kind, profile: &Profile) {
    let sites = |name| top::sites(profile, index(profile, name));
    let time = |it: &top::Row| units::duration(it.flat as u64);
    match kind {
        Kind::Cpu => {
            let functions = |name| top::functions(profile, index(profile, name));
            let (top, counts, callers) = (functions("cpu"), functions("samples"), sites("cpu"));
            let cells = |it: &top::Row| {
                let samples = units::count(flat(&counts, it));
                vec![units::percent(it.cum, top.total), samples]
            };
            let titles = ["self", "total", "samples", "function"];
            page.table(&titles, &rows(&top, MOST_FUNCTIONS, &cells));
            // Where `memcpy` or `HashMap` comes first, the reader needs to know who called it.
            if top
                .rows
                .first()
                .is_some_and(|first| flat(&callers, first) == 0)
            {
                page.gap();
                let titles = [
                    "share",
                    "time",
                    "function, with what it calls in std and libc",
                ];
                page.table(&titles, &rows(&callers, MOST_SITES, &|it| vec![time(it)]));
            }
        }
        Kind::Mem => {
            let (objects, live) = (sites("alloc_objects"), sites("inuse_space"));
            let cells = |it: &top::Row| {
                let [allocated, live] = [it.flat as u64, flat(&live, it)].map(units::bytes);
                vec![allocated, units::count(flat(&objects, it)), live]
            };
            let titles = ["share", "allocated", "objects", "live", "allocated by"];
            page.table(&titles, &rows(&sites("alloc_space"), MOST_SITES, &cells));
        }
        Kind::Lock | Kind::Block => {
            let counts = sites("contentions");
            let cells = |it: &top::Row| vec![time(it), units::count(flat(&counts, it))];
            let place = if kind == Kind::Lock {
                "held by"
            } else {
                "waiting in"
            };
            let titles = ["share", "time", "waits", place];
            page.table(&titles, &rows(&sites("delay"), MOST_SITES, &cells));
        }
        Kind::Wall => {
            let rows = rows(&sites("wall"), MOST_SITES, &|it| vec![time(it)]);
            page.table(&["share", "time", "spent in"], &rows);
        }
        _ => {}
    }
}

pub(super) fn time(page: &mut Page, all: &[MarkStats]) {
    if all.is_empty() {
        return page.heading("Time", "no marked function ran; mark one with #[profiled]");
    }
    page.heading("Time", &plural(all.len() as u64, "mark"));
    let (shown, rest) = all.split_at(all.len().min(MOST_MARKS));
    for (number, line) in marks::text(shown).lines().enumerate() {
        page.line(line, number == 0);
    }
    if !rest.is_empty() {
        page.line(
            &format!("and {} more: `time:FILE.txt` lists them all", rest.len()),
            true,
        );
    }
}

pub(super) fn trace(page: &mut Page, trace: &Finished) {
    let mut totals = format!(
        "{}, {}",
        plural(trace.slices, "slice"),
        plural(trace.samples, "sample")
    );
    if trace.lost > 0 {
        totals += &format!(", {} lost", plural(trace.lost, "event"));
    }
    if trace.capped {
        totals += "; only the newest fit in `max_size`";
    }
    page.heading("Trace", &totals);
}

/// The first rows of `top` that hold half a percent or more, each opening with its share.
fn rows(top: &Top, most: usize, cells: &dyn Fn(&top::Row) -> Vec<String>) -> Vec<Row> {
    let row = |it: &top::Row| Row {
        cells: [vec![units::percent(it.flat, top.total)], cells(it)].concat(),
        share: it.flat as f64 / top.total as f64,
        name: if it.name.len() > LONGEST_NAME {
            names::short(&it.name)
        } else {
            it.name.clone()
        },
    };
    top.rows
        .iter()
        .take(most)
        .map(row)
        .filter(|row| row.share >= 0.005)
        .collect()
}

/// The flat value that `top` has for the function of `row`.
fn flat(top: &Top, row: &top::Row) -> u64 {
    top.rows
        .iter()
        .find(|it| it.name == row.name)
        .map_or(0, |it| it.flat.max(0) as u64)
}

fn index(profile: &Profile, sample_type: &str) -> usize {
    profile.sample_type(sample_type).unwrap_or(0)
}
