//! A comparison in words: its heading, its table and its verdict.

use std::fmt::Write;

use anstyle::AnsiColor;
use profiled_format::{Profile, ValueType, escape, table, units};

use super::Change;
use super::noise::{Costs, Estimate};
use super::verdict::{self, Verdict};
use crate::args;

/// The standard deviations that hold 95% of the noise, both ways.
const NOISE_DEVIATIONS: f64 = 1.96;
const MAX_REGRESSIONS: usize = 10;

/// Both values, the growth, and the noise in that growth.
fn figures(base: Estimate, new: Estimate, unit: &str) -> [String; 4] {
    let [before, after] = [base, new].map(|estimate| estimate.value.round() as i64);
    let noise = NOISE_DEVIATIONS * (base.variance + new.variance).sqrt();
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

pub fn heading(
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

pub fn table(changes: &[Change], unit: &str, limit: Option<usize>) -> String {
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
    let shown = changes
        .iter()
        .filter(|it| limit == Some(0) || !it.is_pass_through());
    for Change { name, base, new } in shown.take(args::rows(limit.unwrap_or(args::DEFAULT_ROWS))) {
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
pub fn conclude(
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
    let mut lines: Vec<String> = listed.take(MAX_REGRESSIONS).map(line).collect();
    if lines.len() < grown.len() {
        lines.push(format!("\n  and {} more", grown.len() - lines.len()));
    }
    lines.concat()
}
