//! Makes a profile fit Pyroscope's default limits, keeping its totals.

use profiled_format::{Builder, Line, Profile, pprof};
use rustc_hash::FxHashMap;

const MAX_SAMPLES: usize = 16_000;

/// Before compression. Pyroscope's rate limit refuses a request of over 2 MiB however often it is
/// tried, and the series' labels count too.
const MAX_BYTES: usize = (2 << 20) - (128 << 10);

/// The samples that have one stack and one set of labels.
struct Row<'a> {
    stack: &'a [u32],
    labels: u32,
    values: Vec<i64>,
    /// Its largest share of any sample type.
    weight: f64,
}

/// `profile` with equal samples summed, and if need be its lightest ones summed under `[other]`.
pub(super) fn to_limits(profile: &Profile) -> Profile {
    let rows = heaviest_first(profile);
    let mut kept = rows.len().min(MAX_SAMPLES - 1);
    loop {
        let fitted = rebuild(profile, &rows[..kept], &rows[kept..]);
        if kept == 0 || pprof::encode(&fitted).len() <= MAX_BYTES {
            return fitted;
        }
        kept = kept * 2 / 3;
    }
}

fn heaviest_first(profile: &Profile) -> Vec<Row<'_>> {
    let totals: Vec<_> = (0..profile.sample_types.len())
        .map(|index| profile.total(index).max(1) as f64)
        .collect();
    let (mut rows, mut numbers) = (Vec::new(), FxHashMap::default());
    for sample in profile.samples.iter() {
        let identity = (sample.stack, &profile.label_sets[sample.labels as usize]);
        let number = *numbers.entry(identity).or_insert_with(|| {
            rows.push(Row {
                stack: sample.stack,
                labels: sample.labels,
                values: vec![0; totals.len()],
                weight: 0.0,
            });
            rows.len() - 1
        });
        let row = &mut rows[number];
        add(&mut row.values, sample.values);
        let shares = row.values.iter().zip(&totals);
        row.weight = shares.fold(0.0, |most, (&it, total)| (it as f64 / total).max(most));
    }
    rows.sort_unstable_by(|a, b| b.weight.total_cmp(&a.weight));
    rows
}

/// A profile with only the locations and functions that `kept` uses.
fn rebuild(profile: &Profile, kept: &[Row<'_>], rest: &[Row<'_>]) -> Profile {
    let mut builder = Builder::new(&[]);
    let mut copies = vec![None; profile.locations.len()];
    for row in kept {
        let copy = |&at: &u32| {
            *copies[at as usize].get_or_insert_with(|| copy_location(&mut builder, profile, at))
        };
        let stack: Vec<_> = row.stack.iter().map(copy).collect();
        let labels = builder.labels(profile.label_sets[row.labels as usize].clone());
        builder.sample(&stack, &row.values, labels);
    }
    if !rest.is_empty() {
        let mut sums = vec![0; profile.sample_types.len()];
        rest.iter().for_each(|row| add(&mut sums, &row.values));
        let other = builder.named_location("[other]");
        builder.sample(&[other], &sums, Builder::NO_LABELS);
    }
    let built = builder.finish();
    Profile {
        functions: built.functions,
        locations: built.locations,
        label_sets: built.label_sets,
        samples: built.samples,
        ..profile.clone()
    }
}

fn copy_location(builder: &mut Builder, profile: &Profile, at: u32) -> u32 {
    let location = &profile.locations[at as usize];
    let copy = |line: &Line| Line {
        function: builder.whole_function(profile.functions[line.function as usize].clone()),
        line: line.line,
    };
    let lines: Vec<_> = location.lines.iter().map(copy).collect();
    builder.location(location.mapping, location.address, &lines)
}

fn add(sums: &mut [i64], values: &[i64]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum = sum.saturating_add(*value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn profile(stacks: i64, name_length: usize) -> Profile {
        let mut builder = Builder::new(&[("cpu", "nanoseconds")]);
        for number in 1..=stacks {
            let leaf = builder.named_location(&format!("{number:0>name_length$}"));
            builder.sample(&[leaf], &[number], Builder::NO_LABELS);
        }
        builder.finish()
    }

    #[test]
    fn the_lightest_stacks_give_way_and_the_total_stays() {
        for (stacks, name_length) in [(20_000, 5), (5_000, 2_000), (1_500, 2_000)] {
            let whole = profile(stacks, name_length);
            let fitted = to_limits(&whole);
            assert!(fitted.samples.len() <= MAX_SAMPLES);
            assert!(pprof::encode(&fitted).len() < 2 << 20);
            assert_eq!(fitted.total(0), whole.total(0));
            assert_eq!(fitted.samples.get(0).values, [stacks]);
            assert_eq!(&*fitted.functions.last().unwrap().name, "[other]");
        }
    }
}
