//! What a cumulative profile has gained between two moments.

use profiled_format::{Label, Numbered, Profile, SAMPLES_LOST, SAMPLES_TAKEN, Sample};

/// `later` less `earlier`, of one tap. Live memory that has shrunk comes out negative, as in Go.
pub(super) fn between(earlier: &Profile, mut later: Profile) -> Profile {
    let mut identities = Numbered::default();
    let mut numbers = Vec::new();
    for profile in [earlier, &later] {
        for sample in profile.samples.iter() {
            numbers.push(identities.number(identity(profile, sample)) as usize);
        }
    }
    let (of_earlier, of_later) = numbers.split_at(earlier.samples.len());
    let width = earlier.sample_types.len();
    let mut before = vec![0; identities.len() * width];
    for (sample, number) in earlier.samples.iter().zip(of_earlier) {
        for (sum, value) in before[number * width..].iter_mut().zip(sample.values) {
            *sum += value;
        }
    }
    drop(identities);
    // A cumulative profile never loses a stack, so everything in `before` finds its sample.
    for (index, number) in of_later.iter().enumerate() {
        let sums = &mut before[number * width..][..width];
        for (value, sum) in later.samples.values_mut(index).iter_mut().zip(sums) {
            *value -= std::mem::take(sum);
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

#[cfg(test)]
mod tests {
    use profiled_format::{Builder, folded};

    use super::*;

    fn profile(samples: &[(&str, i64)]) -> Profile {
        let mut builder = Builder::new(&[("inuse_space", "bytes")]);
        for &(name, value) in samples {
            let location = builder.named_location(name);
            builder.sample(&[location], &[value], Builder::NO_LABELS);
        }
        builder.finish()
    }

    #[test]
    fn a_stack_is_subtracted_once_however_often_it_is_listed() {
        let earlier = profile(&[("grew", 1), ("same", 5), ("grew", 2), ("shrank", 9)]);
        let later = [
            ("new", 7),
            ("shrank", 4),
            ("grew", 6),
            ("same", 5),
            ("grew", 4),
        ];
        let delta = between(&earlier, profile(&later));
        assert_eq!(folded::write(&delta, 0), "grew 7\nnew 7\nshrank -5\n");
    }
}
