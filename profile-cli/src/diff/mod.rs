//! `profiled diff`: what changed between two profiles, and whether it is more than noise.

mod noise;
mod verdict;

use std::fmt::Write;
use std::process::ExitCode;

use anstyle::AnsiColor;
use profiled_format::{Profile, Sample, Samples, Text, ValueType, escape, svg, table, units};

use crate::error::Error;
use crate::merge::{self, Sum};
use crate::{args, input, output};
use noise::{Cost, Costs, Estimate};
use verdict::Verdict;

/// The standard deviations that hold 95% of the noise, both ways.
const USUAL_NOISE: f64 = 1.96;
const MOST_REGRESSIONS: usize = 10;

/// One function in both profiles.
struct Change {
    name: Text,
    base: Cost,
    new: Cost,
}

pub fn run(args: &args::Diff, max_size: u64) -> Result<ExitCode, Error> {
    let (base, new) = (args.base.read(max_size)?, args.new.read(max_size)?);
    let index = match &args.sample {
        Some(name) => input::sample_type(&new, name, &args.new)?,
        None => new.default_index(),
    };
    let sample_type = &new.sample_types[index];
    let base_index = base
        .sample_types
        .iter()
        .position(|other| other == sample_type)
        .ok_or_else(|| {
            let [own, wanted] =
                [&base.sample_types, &new.sample_types[index..=index]].map(merge::type_names);
            Error::new(
                &args.base,
                format!(
                    "it holds {own}, not {wanted} as {} does; give profiles of one kind",
                    args.new
                ),
            )
        })?;
    let (mut before, after) = (Costs::of(&base, base_index), Costs::of(&new, index));
    let scale = if args.normalize && before.total.value != 0.0 {
        after.total.value / before.total.value
    } else {
        1.0
    };
    before.scale(scale);
    let changes = changes(&before, &after);

    let mut text = heading(sample_type, &before, &after, [&base, &new], args.normalize);
    text += &output::with_bold_heading(&table(&changes, &sample_type.unit, args::rows(args.limit)));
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
    if let Some(path) = &args.output {
        let title = format!("{} → {}", args.base, args.new);
        let both = side_by_side([(base, base_index, scale), (new, index, 1.0)]);
        output::save(path, svg::write_difference(&both, 0, 1, &title).as_bytes())?;
    }
    if args
        .output
        .as_ref()
        .is_none_or(|path| path.as_os_str() != "-")
    {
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

/// Both values, the growth, and the noise in that growth.
fn figures(base: Estimate, new: Estimate, unit: &str) -> [String; 4] {
    let [before, after] = [base, new].map(|estimate| estimate.value.round() as i64);
    let noise = USUAL_NOISE * (base.variance + new.variance).sqrt();
    let noise = if before == 0 || noise == 0.0 {
        String::new()
    } else {
        format!(
            "±{}",
            units::percent(noise.round() as i64, before.saturating_abs())
        )
    };
    [
        units::format(before, unit),
        units::format(after, unit),
        units::growth(before, after),
        noise,
    ]
}

fn sentence(base: Estimate, new: Estimate, unit: &str) -> String {
    let [before, after, growth, noise] = figures(base, new, unit);
    format!("{before} → {after}, {growth} {noise}")
        .trim_end()
        .to_owned()
}

fn heading(
    sample_type: &ValueType,
    before: &Costs,
    after: &Costs,
    profiles: [&Profile; 2],
    normalized: bool,
) -> String {
    let mut text = format!(
        "{}: {}",
        escape::terminal(&sample_type.name),
        sentence(before.total, after.total, &sample_type.unit)
    );
    if let [Some(base), Some(new)] = profiles.map(Profile::samples_taken) {
        let _ = write!(
            text,
            ", from {} and {} samples",
            units::count(base),
            units::count(new)
        );
    }
    text + if normalized {
        " (base scaled to the new total)\n\n"
    } else {
        "\n\n"
    }
}

fn table(changes: &[Change], unit: &str, limit: usize) -> String {
    let mut rows = vec![
        [
            "flat change",
            "base cum",
            "new cum",
            "change",
            "noise",
            "function",
        ]
        .map(String::from)
        .to_vec(),
    ];
    for Change { name, base, new } in changes.iter().take(limit) {
        let flat = (new.flat - base.flat).round() as i64;
        let mut row = vec![format!(
            "{}{}",
            if flat > 0 { "+" } else { "" },
            units::format(flat, unit)
        )];
        row.extend(figures(base.cum, new.cum, unit));
        row.push(name.to_string());
        rows.push(row);
    }
    table::align(&rows)
}

/// Appends the verdict to `text`, and gives the exit status.
fn conclude(
    text: &mut String,
    changes: &[Change],
    [before, after]: [&Costs; 2],
    threshold: f64,
    unit: &str,
) -> u8 {
    let limit = format!("{}%", (threshold * 1e6).round() / 1e4);
    let verdict = (before.knows_noise && after.knows_noise)
        .then(|| verdict::judge(changes, before.total, after.total, threshold));
    let (status, colour, word, rest) = match verdict {
        Some(Verdict::Passed) => (
            0,
            AnsiColor::Green,
            "passed",
            format!("no function grew by more than {limit} beyond noise"),
        ),
        Some(Verdict::Regressed(grown)) => {
            let list = format!(
                "growth of more than {limit} beyond noise{}",
                regressions(&grown, unit)
            );
            (1, AnsiColor::Red, "failed", list)
        }
        Some(Verdict::TooFewSamples(shortfall)) => {
            let times = shortfall.map_or(String::new(), |times| {
                format!(" for {:.1} times as many", (times * 10.0).ceil() / 10.0)
            });
            (
                3,
                AnsiColor::Yellow,
                "too few samples",
                format!(
                    "noise could hide a growth of {limit}; record longer or at a finer rate{times}"
                ),
            )
        }
        None => (
            3,
            AnsiColor::Yellow,
            "too few samples",
            "a profile doesn't say how many it rests on, so its noise is unknown".into(),
        ),
    };
    let style = colour.on_default().bold();
    let _ = writeln!(text, "{style}{word}{style:#}: {rest}");
    status
}

/// A line for each of the program's functions that grew. The standard library's grow along with
/// them, so those are listed only if no other did.
fn regressions(grown: &[&Change], unit: &str) -> String {
    let only_platform = grown.iter().all(|change| change.new.is_platform);
    let listed = grown
        .iter()
        .filter(|change| only_platform || !change.new.is_platform);
    let line = |Change { name, base, new }: &&Change| {
        format!(
            "\n  {}: {}",
            escape::terminal(name),
            sentence(base.cum, new.cum, unit)
        )
    };
    let mut lines: Vec<String> = listed.take(MOST_REGRESSIONS).map(line).collect();
    if lines.len() < grown.len() {
        lines.push(format!("\n  and {} more", grown.len() - lines.len()));
    }
    lines.concat()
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
