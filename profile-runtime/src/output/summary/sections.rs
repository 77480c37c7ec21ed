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

/// The totals of one profile and, if it has `names`, its costliest places.
pub(super) fn profile(page: &mut Page, kind: Kind, profile: &Profile, samples: u64, names: bool) {
    let index = |name| profile.sample_type(name).unwrap_or(0);
    let total = |name| profile.total(index(name)).max(0) as u64;
    let (time, taken) = (
        |name| units::duration(total(name)),
        plural(samples, "sample"),
    );
    let waits = || plural(total("contentions"), "wait");
    match kind {
        Kind::Threads => {
            return page.heading("Threads", &format!("{} at the end", total("threads")));
        }
        Kind::Cpu if profile.samples.is_empty() => {
            return page.heading("CPU", "no samples: it ran too briefly, or only waited");
        }
        Kind::Mem if samples == 0 => {
            return page.heading("Memory", "no samples; `rate=1` records every allocation");
        }
        Kind::Lock if profile.samples.is_empty() => return page.heading("Locks", "no contention"),
        Kind::Block if profile.samples.is_empty() => return page.heading("Blocked", "no waits"),
        Kind::Cpu => page.heading("CPU", &format!("{} in {taken}", time("cpu"))),
        Kind::Mem => {
            let [all, peak, live] =
                ["alloc_space", "peak_space", "inuse_space"].map(|it| units::bytes(total(it)));
            page.heading(
                "Memory",
                &format!("{all} allocated, {peak} at the peak, {live} still live ({taken})"),
            );
        }
        Kind::Lock => page.heading("Locks", &format!("{} lost in {}", time("delay"), waits())),
        Kind::Block => page.heading("Blocked", &format!("{} in {}", time("delay"), waits())),
        _ => page.heading(
            "Wall",
            &format!("{} over all threads, in {taken}", time("wall")),
        ),
    }
    let sites = |name| top::sites(profile, index(name));
    match kind {
        _ if !names => {}
        Kind::Cpu => {
            let (top, counts) = (
                top::functions(profile, index("cpu")),
                top::functions(profile, index("samples")),
            );
            let cells = |it: &top::Row| {
                vec![
                    units::percent(it.cum, top.total),
                    units::count(flat(&counts, it)),
                ]
            };
            page.table(
                &["self", "total", "samples", "function"],
                &rows(&top, MOST_FUNCTIONS, &cells),
            );
        }
        Kind::Mem => {
            let (objects, live) = (sites("alloc_objects"), sites("inuse_space"));
            let cells = |it: &top::Row| {
                vec![
                    units::bytes(it.flat as u64),
                    units::count(flat(&objects, it)),
                    units::bytes(flat(&live, it)),
                ]
            };
            page.table(
                &["share", "allocated", "objects", "live", "allocated by"],
                &rows(&sites("alloc_space"), MOST_SITES, &cells),
            );
        }
        Kind::Lock | Kind::Block => {
            let counts = sites("contentions");
            let cells = |it: &top::Row| {
                vec![
                    units::duration(it.flat as u64),
                    units::count(flat(&counts, it)),
                ]
            };
            let place = if kind == Kind::Lock {
                "held by"
            } else {
                "waiting in"
            };
            page.table(
                &["share", "time", "waits", place],
                &rows(&sites("delay"), MOST_SITES, &cells),
            );
        }
        _ => {
            let cells = |it: &top::Row| vec![units::duration(it.flat as u64)];
            page.table(
                &["share", "time", "spent in"],
                &rows(&sites("wall"), MOST_SITES, &cells),
            );
        }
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
