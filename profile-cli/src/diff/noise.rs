//! How far a profile's values could be off by the luck of sampling.
//!
//! A value that rests on `k` samples is taken as Poisson: its variance is its square over `k`.

use profiled_format::frames::Frames;
use profiled_format::{Origin, Profile, Role, SAMPLES_TAKEN, Text};
use profiled_spec::SampleType;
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
    pub is_pass_through: bool,
}

/// One sample type of one profile, by function.
pub struct Costs {
    pub total: Estimate,
    pub functions: FxHashMap<Text, Cost>,
    /// Whether the profile tells how many samples it rests on. If not, the variances are 0.
    pub knows_noise: bool,
}

impl Costs {
    pub fn of(profile: &Profile, index: usize, counter: Option<Counter>) -> Self {
        let frames = Frames::of(profile);
        let unspent = |role: Role| Cost {
            is_pass_through: role.is_pass_through(),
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
            let taken = counter.map(|Counter { column, each }| {
                ((sample.values[column] as f64).abs() / each).max(1.0)
            });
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

/// Tells how many real samples a row rests on.
#[derive(Clone, Copy)]
pub struct Counter {
    /// The sample type that grows in step with real samples.
    column: usize,
    /// How much of it one sample is.
    each: f64,
}

impl Counter {
    pub fn of(profile: &Profile, index: usize) -> Option<Self> {
        let counter = |column, each| Self { column, each };
        let taken = profile.noted(SAMPLES_TAKEN).filter(|&taken| taken > 0);
        let spread = |column| {
            let each = profile.total(column) as f64 / taken? as f64;
            (each > 0.0).then(|| counter(column, each))
        };
        if let Some(column) = profile.sample_type(SampleType::SAMPLES.name) {
            let counts = profile.samples.iter().map(|sample| sample.values[column]);
            let min = counts.filter(|&count| count > 0).min();
            let each = min.filter(|&min| min >= IMPLAUSIBLE_COUNT).unwrap_or(1);
            return Some(counter(column, each as f64));
        }
        if let Some(column) = profile.sample_type(SampleType::CONTENTIONS.name) {
            return spread(column).or(Some(counter(column, 1.0)));
        }
        // A heap is sampled by bytes, whichever of its types is compared.
        let bytes = profile.sample_types[index]
            .name
            .replace("_objects", "_space");
        let column = profile.sample_type(&bytes).unwrap_or(index);
        let period = profile.period_type.as_ref().filter(|_| profile.period > 0);
        if period.is_some_and(|period| period.unit == profile.sample_types[column].unit) {
            return Some(counter(column, profile.period as f64));
        }
        spread(column)
    }
}
