//! What a cumulative profile has gained between two moments.

use profiled_format::{Label, Profile, SAMPLES_LOST, SAMPLES_TAKEN, Sample};
use rustc_hash::FxHashMap;

/// `later` less `earlier`, of one tap. Live memory that has shrunk comes out negative, as in Go.
pub(super) fn between(earlier: &Profile, mut later: Profile) -> Profile {
    let mut before: FxHashMap<_, Vec<i64>> = FxHashMap::default();
    for sample in earlier.samples.iter() {
        let sums = before.entry(identity(earlier, sample)).or_default();
        sums.resize(sample.values.len(), 0);
        for (sum, value) in sums.iter_mut().zip(sample.values) {
            *sum += value;
        }
    }
    // A cumulative profile never loses a stack, so everything in `before` finds its sample.
    let samples = later.samples.iter();
    let taken: Vec<_> = samples
        .map(|sample| before.remove(&identity(&later, sample)))
        .collect();
    for (index, taken) in taken.into_iter().enumerate() {
        let values = later.samples.values_mut(index);
        for (value, taken) in values.iter_mut().zip(taken.unwrap_or_default()) {
            *value -= taken;
        }
    }
    for note in [SAMPLES_TAKEN, SAMPLES_LOST] {
        let count = later.noted(note).unwrap_or(0);
        let count = count.saturating_sub(earlier.noted(note).unwrap_or(0));
        if let Some(comment) = later.comments.iter_mut().find(|it| it.starts_with(note)) {
            *comment = format!("{note}{count}");
        }
    }
    later.time_nanos = earlier.time_nanos + earlier.duration_nanos;
    later.duration_nanos -= earlier.duration_nanos;
    let names: Vec<&str> = later.sample_types.iter().map(|it| &*it.name).collect();
    later.with_sample_types(&names)
}

/// The same for a stack in every profile of a process: addresses, or names such as `[other]`.
fn identity<'a>(profile: &'a Profile, sample: Sample<'_>) -> (Vec<(u64, &'a str)>, &'a [Label]) {
    let frames = sample.stack.iter().map(|&at| {
        let location = &profile.locations[at as usize];
        let line = location.lines.first().filter(|_| location.address == 0);
        let name = line.map_or("", |line| &profile.functions[line.function as usize].name);
        (location.address, name)
    });
    let labels = &profile.label_sets[sample.labels as usize];
    (frames.collect(), labels)
}
