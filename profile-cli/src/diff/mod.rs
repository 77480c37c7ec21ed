//! `profiled diff`: what changed between two profiles, and whether it is more than noise.

mod noise;
mod verdict;
mod wording;

use std::process::ExitCode;

use profiled_format::{Profile, Sample, Samples, Text, svg};

use crate::error::Error;
use crate::output::{self, Destination};
use crate::reshape::LabelFrame;
use crate::sum::{self, Sum};
use crate::{args, selection};
use noise::{Cost, Costs, Counter};
use wording::{conclude, heading, table};

/// One function in both profiles.
struct Change {
    name: Text,
    base: Cost,
    new: Cost,
}

impl Change {
    /// Whether it is std's, libc's or a runtime's, and samples only pass through it.
    fn is_pass_through(&self) -> bool {
        let Self { base, new, .. } = self;
        (base.is_pass_through || new.is_pass_through) && [base.flat, new.flat] == [0.0; 2]
    }
}

pub fn run(
    args: &args::Diff,
    destination: &Destination,
    max_size: Option<u64>,
) -> Result<ExitCode, Error> {
    let (base, new) = (args.base.read(max_size)?, args.new.read(max_size)?);
    let index = match &args.sample {
        Some(name) => selection::sample_type(&new, name, &args.new)?,
        None => new.default_index(),
    };
    let sample_type = &new.sample_types[index].clone();
    let base_index = base
        .sample_types
        .iter()
        .position(|other| other == sample_type)
        .ok_or_else(|| {
            let [own, wanted] =
                [&base.sample_types, &new.sample_types[index..=index]].map(sum::type_names);
            Error::new(
                &args.base,
                format!(
                    "it holds {own}, not {wanted} as {} does; give profiles of one kind",
                    args.new
                ),
            )
        })?;
    // What one sample stands for is told by a whole profile, so it is read before any filter.
    let (base_counter, new_counter) = (Counter::of(&base, base_index), Counter::of(&new, index));
    let mut profiles = [base, new];
    let failure = |cause| Error::new(&args.new, cause);
    args.filter.apply(&mut profiles).map_err(failure)?;
    args.reshape
        .apply(&mut profiles, LabelFrame::Alone)
        .map_err(failure)?;
    let [base, new] = profiles;
    let mut before = Costs::of(&base, base_index, base_counter);
    let after = Costs::of(&new, index, new_counter);
    let scale = if args.normalize && before.total.value != 0.0 {
        after.total.value / before.total.value
    } else {
        1.0
    };
    before.scale(scale);
    let changes = changes(&before, &after);

    let mut text = heading(sample_type, &before, &after, [&base, &new], args.normalize);
    text += &output::with_bold_heading(&table(&changes, &sample_type.unit, args.limit));
    let status = args.fail_above.map_or(0, |threshold| {
        text.push('\n');
        conclude(
            &mut text,
            &changes,
            [&before, &after],
            threshold,
            &sample_type.unit,
        )
    });
    if args.output.is_some() {
        let mut title = format!("{} → {}", args.base, args.new);
        if args.normalize {
            title += &format!(" (base scaled by {scale:.3} to the new total)");
        }
        let both = side_by_side([(base, base_index, scale), (new, index, 1.0)]);
        let options = svg::Options {
            base: Some(0),
            ..Default::default()
        };
        destination.write(svg::write_with(&both, 1, &title, options))?;
    }
    if args.output.is_none() || !destination.is_stdout() {
        output::print(&text)?;
    }
    Ok(status.into())
}

/// Every function of either profile, the largest change in flat value first.
fn changes(before: &Costs, after: &Costs) -> Vec<Change> {
    let gone = before
        .functions
        .keys()
        .filter(|name| !after.functions.contains_key(*name));
    let change = |name: &Text| {
        let [base, new] =
            [before, after].map(|costs| costs.functions.get(name).copied().unwrap_or_default());
        Change {
            name: name.clone(),
            base,
            new,
        }
    };
    let mut changes: Vec<Change> = after.functions.keys().chain(gone).map(change).collect();
    changes.retain(|change| change.base.cum.value != 0.0 || change.new.cum.value != 0.0);
    let size = |Change { base, new, .. }: &Change| {
        [
            new.flat - base.flat,
            new.cum.value - base.cum.value,
            new.cum.value,
        ]
        .map(|value| value.abs() as u64)
    };
    changes.sort_unstable_by(|a, b| size(b).cmp(&size(a)).then_with(|| a.name.cmp(&b.name)));
    changes
}

/// One profile whose two sample types are a column of each of these, times a factor.
fn side_by_side(sides: [(Profile, usize, f64); 2]) -> Profile {
    let mut sum = None;
    for (side, (mut profile, index, factor)) in sides.into_iter().enumerate() {
        let mut samples = Samples::default();
        for sample in profile.samples.iter() {
            let mut values = [0; 2];
            values[side] = (sample.values[index] as f64 * factor).round() as i64;
            samples.push(Sample {
                values: &values,
                ..sample
            });
        }
        profile.samples = samples;
        profile.sample_types = vec![profile.sample_types[index].clone(); 2];
        sum.get_or_insert_with(|| Sum::like(&profile)).add(&profile);
    }
    sum.map(Sum::finish).unwrap_or_default()
}
