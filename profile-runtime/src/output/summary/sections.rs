//! The summary's heading for each kind, and its sections for marks and the trace.

use profiled_format::{MarkStats, Profile, marks, units};
use profiled_spec::Kind;

use super::page::{Page, plural};
use crate::trace::Finished;

const MOST_MARKS: usize = 20;
/// With fewer samples than this, a share may be off by ten points.
const FEW_SAMPLES: u64 = 100;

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
        Kind::Cpu if samples < FEW_SAMPLES => (
            "CPU",
            format!("{} in {taken}, so shares are rough", time("cpu")),
        ),
        Kind::Cpu => ("CPU", format!("{} in {taken}", time("cpu"))),
        Kind::Mem if empty => (
            "Memory",
            "no samples; `rate=1` records every allocation".into(),
        ),
        Kind::Mem => {
            let [all, peak, live] = ["alloc_space", "peak_space", "inuse_space"].map(size);
            let sizes = format!("{all} allocated, {peak} at the peak, {live} still live");
            let basis = match profile.samples_live().map(units::count) {
                Some(live) => format!("estimated from {taken}, {live} live"),
                None => taken,
            };
            ("Memory", format!("{sizes} ({basis})"))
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

pub(super) fn index(profile: &Profile, sample_type: &str) -> usize {
    profile.sample_type(sample_type).unwrap_or(0)
}
