//! How far a profile's values could be off by the luck of sampling.
//!
//! A value that rests on `k` samples is taken as Poisson: its variance is its square over `k`.

use profiled_format::frames::Frames;
use profiled_format::{Origin, Profile, Role, SAMPLES_TAKEN, Text};
use rustc_hash::FxHashMap;

/// No stack of a real profile is the rarest and still has this many samples: values that large, in
/// folded stacks, are nanoseconds or bytes.
const IMPLAUSIBLE_COUNT: i64 = 100_000;

/// A sum and its variance.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub variance: f64,
}

impl Estimate {
    fn add(&mut self, other: Estimate) {
        self.value += other.value;
        self.variance += other.variance;
    }

    pub fn scaled(self, factor: f64) -> Self {
        Estimate {
            value: self.value * factor,
            variance: self.variance * factor * factor,
        }
    }

    /// By how many standard deviations this exceeds `other`.
    pub fn lead_over(self, other: Estimate) -> f64 {
        (self.value - other.value)
            / (self.variance + other.variance)
                .sqrt()
                .max(f64::MIN_POSITIVE)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub flat: f64,
    pub cum: Estimate,
    /// Whether it belongs to the standard library or the system.
    pub is_platform: bool,
    /// Whether it is worth no row unless samples end in it.
    pub is_passage: bool,
}

/// One sample type of one profile, by function.
pub struct Costs {
    pub total: Estimate,
    pub functions: FxHashMap<Text, Cost>,
    /// Whether the profile tells how many samples it rests on. If not, the variances are 0.
    pub knows_noise: bool,
}

impl Costs {
    pub fn of(profile: &Profile, index: usize) -> Self {
        let frames = Frames::of(profile);
        let counter = sample_counter(profile, index);
        let unspent = |role: Role| Cost {
            is_passage: role.is_passage(),
            is_platform: matches!(role.origin, Origin::Std | Origin::System),
            ..Cost::default()
        };
        // Beside each cost is the last row that its `cum` counts, so that recursion counts once.
        let mut costs: Vec<(Cost, usize)> = frames
            .roles(profile)
            .into_iter()
            .map(|role| (unspent(role), usize::MAX))
            .collect();
        let mut total = Estimate::default();
        for (row, sample) in profile.samples.iter().enumerate() {
            let value = sample.values[index] as f64;
            let taken = counter
                .map(|(column, each)| ((sample.values[column] as f64).abs() / each).max(1.0));
            let estimate = Estimate {
                value,
                variance: taken.map_or(0.0, |taken| value * value / taken),
            };
            total.add(estimate);
            for (depth, name) in frames.along(sample.stack).enumerate() {
                let (cost, counted_row) = &mut costs[name as usize];
                cost.flat += if depth == 0 { value } else { 0.0 };
                if std::mem::replace(counted_row, row) != row {
                    cost.cum.add(estimate);
                }
            }
        }
        let functions = frames
            .names
            .into_iter()
            .zip(costs.into_iter().map(|(cost, _)| cost))
            .collect();
        Costs {
            total,
            functions,
            knows_noise: counter.is_some(),
        }
    }

    pub fn scale(&mut self, factor: f64) {
        self.total = self.total.scaled(factor);
        for cost in self.functions.values_mut() {
            cost.flat *= factor;
            cost.cum = cost.cum.scaled(factor);
        }
    }
}

/// The sample type that grows in step with real samples, and how much of it one sample is.
fn sample_counter(profile: &Profile, index: usize) -> Option<(usize, f64)> {
    let sample_type = &profile.sample_types[index];
    let taken = profile.noted(SAMPLES_TAKEN).filter(|&taken| taken > 0);
    let spread = |column| {
        Some((column, profile.total(column) as f64 / taken? as f64)).filter(|&(_, each)| each > 0.0)
    };
    let period_unit = profile
        .period_type
        .as_ref()
        .filter(|_| profile.period > 0)
        .map(|period| &*period.unit);

    if let Some(column) = profile.sample_type("samples") {
        let least = profile
            .samples
            .iter()
            .map(|sample| sample.values[column])
            .filter(|&count| count > 0)
            .min();
        return Some((
            column,
            least
                .filter(|&least| least >= IMPLAUSIBLE_COUNT)
                .unwrap_or(1) as f64,
        ));
    }
    if let Some(column) = profile.sample_type("contentions") {
        return spread(column).or(Some((column, 1.0)));
    }
    // A heap is sampled by bytes, whichever of its types is compared.
    let bytes = profile.sample_type(&sample_type.name.replace("_objects", "_space"));
    let column = bytes.unwrap_or(index);
    if period_unit == Some(&profile.sample_types[column].unit) {
        return Some((column, profile.period as f64));
    }
    spread(column)
}
