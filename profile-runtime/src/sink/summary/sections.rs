//! The summary's heading for each kind, and its sections for marks and the trace.

use profiled_format::{MarkStats, Profile, SAMPLES_AT_PEAK, marks, units};
use profiled_spec::{Kind, SampleType};

use super::page::{Page, plural};
use crate::collect::NOTE;
use crate::sink::trace::Finished;

const MAX_MARKS: usize = 20;
/// With fewer samples than this, a share may be off by ten points.
const FEW_SAMPLES: u64 = 100;

/// The heading of one profile's section.
pub(super) fn totals(page: &mut Page, kind: Kind, profile: &Profile) {
    let Some(info) = &kind.info().profile else {
        return;
    };
    let total = |of: SampleType| profile.total(index(profile, of.name)).max(0);
    let amount = |of: SampleType| units::format(total(of), of.unit);
    let samples = profile.samples_taken().unwrap_or(0);
    let notes = Vec::from_iter(
        profile
            .comments
            .iter()
            .filter_map(|it| it.strip_prefix(NOTE)),
    );
    if profile.samples.is_empty() && !notes.is_empty() {
        return page.heading(
            kind.info().title,
            &format!("no samples: {}", notes.join("; ")),
        );
    }
    let taken = plural(samples, "sample");
    let headline = (info.headline.replace("{samples}", &taken))
        .replace("{total}", &amount(info.default_type))
        .replace(
            "{waits}",
            &plural(total(SampleType::CONTENTIONS) as u64, "wait"),
        );
    let totals = match kind {
        Kind::Mem if profile.samples.is_empty() && profile.period == 1 => "no allocations".into(),
        _ if profile.samples.is_empty() => info.when_empty.into(),
        Kind::Cpu if samples == 0 => format!("{}, with no samples", amount(info.default_type)),
        Kind::Cpu if samples < FEW_SAMPLES => format!("{headline}, so shares are rough"),
        Kind::Mem => {
            let [peak, live] = [SampleType::PEAK_SPACE, SampleType::INUSE_SPACE].map(amount);
            let basis = match profile.samples_live().map(units::count) {
                Some(live) => format!("estimated from {taken}, {live} live"),
                None => taken,
            };
            let few = units::basis(profile.noted(SAMPLES_AT_PEAK));
            format!("{headline}, {peak} at the peak{few}, {live} still live ({basis})")
        }
        _ => headline,
    };
    page.heading(kind.info().title, &totals);
    notes.iter().for_each(|note| page.line(note, true));
}

pub(super) fn time(page: &mut Page, all: &[MarkStats]) {
    if all.is_empty() {
        return page.heading(Kind::Time.info().title, crate::mark::slots::why_no_calls());
    }
    page.heading(Kind::Time.info().title, &plural(all.len() as u64, "mark"));
    let (shown, rest) = all.split_at(all.len().min(MAX_MARKS));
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
    page.heading(Kind::Trace.info().title, &totals);
}

pub(super) fn index(profile: &Profile, sample_type: &str) -> usize {
    profile.sample_type(sample_type).unwrap_or(0)
}
