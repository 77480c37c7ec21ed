//! Decides whether a function grew by more than a threshold.

use super::Change;
use super::noise::Estimate;

/// A function is judged if it holds more than this share of the new total.
const MIN_SHARE: f64 = 0.01;
/// The chance that noise alone fails a comparison of equal programs, over all its functions.
const FALSE_ALARMS: f64 = 0.001;
/// The standard deviations that give 95% confidence, one-sided.
const CONFIDENT: f64 = 1.645;

pub enum Verdict<'a> {
    Passed,
    /// The functions that grew, the most first.
    Regressed(Vec<&'a Change>),
    /// About so many times the samples are needed, if there are any to go by.
    TooFewSamples(Option<f64>),
}

/// A function fails if its growth is more than noise could give any of the judged functions, and
/// is above `threshold` with 95% confidence.
pub fn judge<'a>(
    changes: &'a [Change],
    base: Estimate,
    new: Estimate,
    threshold: f64,
) -> Verdict<'a> {
    let mut judged: Vec<&Change> = changes
        .iter()
        .filter(|change| change.new.cum.value > MIN_SHARE * new.value.abs())
        .collect();
    let needed = deviations_for(FALSE_ALARMS / distinct(&judged) as f64);
    judged.retain(|change| {
        let (base, new) = (change.base.cum, change.new.cum);
        new.lead_over(base) > needed && new.lead_over(base.scaled(1.0 + threshold)) > CONFIDENT
    });
    if !judged.is_empty() {
        let kept = |change: &Change| change.base.cum.value / change.new.cum.value;
        judged.sort_by(|a, b| kept(a).total_cmp(&kept(b)));
        return Verdict::Regressed(judged);
    }
    // To pass, at least the whole must be known more closely than the threshold.
    let relative = |total: Estimate| total.variance / (total.value * total.value);
    let margin = CONFIDENT * (relative(base) + relative(new)).sqrt();
    match (margin / threshold.clamp(0.01, 0.25)).powi(2) {
        ..=1.0 => Verdict::Passed,
        shortfall => Verdict::TooFewSamples(shortfall.is_finite().then_some(shortfall)),
    }
}

/// A chain of calls with the same samples is one chance of a false alarm, not many.
fn distinct(changes: &[&Change]) -> usize {
    let values = changes
        .iter()
        .map(|change| [change.base.cum.value, change.new.cum.value].map(f64::to_bits));
    values.collect::<rustc_hash::FxHashSet<_>>().len().max(1)
}

/// The point that a standard normal variable exceeds with at most this small chance: the fixed
/// point of the bound `chance = density(z) / z`.
fn deviations_for(chance: f64) -> f64 {
    (0..5).fold(3.0, |z: f64, _| {
        (-2.0 * (chance * z * std::f64::consts::TAU.sqrt()).ln()).sqrt()
    })
}

#[test]
fn deviations_match_the_normal_table() {
    for (chance, exact) in [(1e-3, 3.090), (1e-4, 3.719), (1e-6, 4.753)] {
        assert!((exact..exact + 0.04).contains(&deviations_for(chance)));
    }
}
