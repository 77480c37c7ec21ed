//! Estimates the peak of a heap from its samples.
//!
//! Where blocks come and go, the sampling error changes with them, and the highest estimate is the
//! one with the largest error. So the run is cut into rounds, each a hill or a level stretch, and
//! the peak is the mean of the highest rounds that sampling error can't tell apart. A heap that
//! reaches its height once, or whose blocks are all recorded, has its highest estimate for a peak.

use std::collections::BTreeMap;

use super::level::{Block, Level};

/// A fall by this many standard errors ends a hill: between two samples, and since its top.
const SUDDEN_FALL_ERRORS: f64 = 3.0;
const FALL_ERRORS: f64 = 4.5;
/// A round that lies within this many standard errors of the highest rounds' mean is one of them.
const POOL_ERRORS: f64 = 2.0;
/// A level stretch lasts until the blocks that come and go have been replaced so often, and until
/// that many times the live heap has been allocated.
const ROUND_REPLACEMENTS: f64 = 3.0;

/// With fewer samples than this, a figure may be off by a fifth.
const FEW_SAMPLES: f64 = 25.0;

/// A size of the heap.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    pub bytes: u64,
    /// How many samples most of it rests on, if those are only a handful.
    pub few_samples: Option<u64>,
}

impl Estimate {
    /// For `bytes` that are the mean of so many independent `looks` at a heap like `level`.
    pub(super) fn new(bytes: u64, level: Level, looks: f64) -> Self {
        let samples = level.samples as f64 * looks;
        let is_rough = level.sampled > level.exact && samples < FEW_SAMPLES;
        Self {
            bytes,
            few_samples: is_rough.then_some(samples as u64),
        }
    }
}

/// Sums over the readings of one round, or of several.
#[derive(Clone, Copy, Default)]
struct Pool {
    readings: f64,
    /// Each reading counts with its round's height, and with the sampled part of that.
    height: f64,
    sampled: f64,
    /// Of the level, and of the height, which as a mean may have less.
    variance: f64,
    height_variance: f64,
    /// Over the freed samples: variance times age, and times age again.
    churn: f64,
    churn_age: f64,
    /// The most that was in exact blocks, and the height of the round that had it.
    max_exact: u64,
    height_with_max_exact: f64,
}

impl Pool {
    fn with(self, other: Self) -> Self {
        let more_exact = std::cmp::max_by_key(self, other, |it| it.max_exact);
        Self {
            readings: self.readings + other.readings,
            height: self.height + other.height,
            sampled: self.sampled + other.sampled,
            variance: self.variance + other.variance,
            height_variance: self.height_variance + other.height_variance,
            churn: self.churn + other.churn,
            churn_age: self.churn_age + other.churn_age,
            ..more_exact
        }
    }

    fn mean(&self) -> f64 {
        self.height / self.readings
    }

    fn error(&self) -> f64 {
        (self.height_variance / self.readings).sqrt()
    }

    /// One reading's variance is itself an estimate, and is lowest where chance has filled the gaps.
    fn mean_variance(&self) -> f64 {
        self.variance / self.readings.max(1.0)
    }

    /// How many times over the blocks that come and go were replaced; at least once.
    fn replacements(&self) -> f64 {
        (self.readings * self.churn / self.churn_age.max(1.0)).max(1.0)
    }

    /// The most by which chance lifts the highest reading above the truth. Only the part of the heap
    /// that is replaced has an error that changes, and each replacement is a new chance. A heap
    /// of hardly any samples still moves by whole ones.
    fn chance_excess(&self, sample_bytes: f64) -> f64 {
        let error = (self.variance.min(self.churn) / self.readings).sqrt();
        let excess = 1.5 * error * (2.0 * self.replacements().ln()).sqrt();
        excess.max(1.5 * sample_bytes * (1.0 - 1.0 / self.replacements()))
    }
}

#[derive(Clone, Copy, Default)]
struct Round {
    sums: Pool,
    /// The highest level, and the one with the most in sampled blocks.
    top: u64,
    sampled_top: Level,
    /// The same as `top`, of the readings.
    top_reading: u64,
    /// The bytes that its samples stand for.
    allocated: u64,
}

impl Round {
    /// A hill's height is its top. Otherwise it is the mean, unless the top is more than chance.
    fn pool(&self, is_hill: bool) -> Pool {
        let mut pool = self.sums;
        pool.readings = pool.readings.max(1.0);
        let mut height = self.top as f64;
        if is_hill || self.sums.readings == 0.0 {
            pool.variance = self.sampled_top.variance.max(pool.mean_variance()) * pool.readings;
            pool.height_variance = pool.variance;
            pool.sampled = self.sampled_top.sampled as f64 * pool.readings;
        } else {
            pool.height_variance =
                pool.variance - pool.churn.min(pool.variance) * (1.0 - 1.0 / pool.replacements());
            let mean = pool.sampled / pool.readings + pool.max_exact as f64;
            height = height.min(mean.max(
                self.top_reading as f64 - pool.chance_excess(self.sampled_top.sample_bytes()),
            ));
        }
        Pool {
            height: height * pool.readings,
            height_with_max_exact: height,
            ..pool
        }
    }
}

#[derive(Default)]
pub struct Peak {
    round: Round,
    /// The finished rounds, by height in steps of a hundredth.
    rounds: BTreeMap<u32, Pool>,
    /// The level after the latest allocation, and the highest.
    latest: Level,
    pub top: Level,
}

impl Peak {
    /// For a period that begins at `level`.
    pub fn starting_at(level: Level) -> Self {
        let mut peak = Self::default();
        peak.rise_to(level);
        peak
    }

    /// Follows the allocation of `block`, which took the heap from `before` to `after`.
    pub fn allocated(&mut self, block: Block, before: Level, after: Level, reading: Option<u64>) {
        let Round {
            sums,
            sampled_top: top,
            allocated,
            ..
        } = self.round;
        let has_fallen = |from: Level, errors: f64| {
            let fall = from.sampled.saturating_sub(before.sampled) as f64;
            fall > errors * (from.variance.max(sums.mean_variance()) + before.variance).sqrt()
        };
        let is_hill = has_fallen(self.latest, SUDDEN_FALL_ERRORS) || has_fallen(top, FALL_ERRORS);
        let turnovers = allocated as f64 / top.sampled as f64;
        if is_hill || sums.replacements().min(turnovers) >= ROUND_REPLACEMENTS {
            add(
                &mut self.rounds,
                std::mem::take(&mut self.round).pool(is_hill),
            );
        }
        self.rise_to(after);
        if let Some(reading) = reading {
            let round = &mut self.round;
            round.sums.readings += 1.0;
            round.sums.sampled += reading as f64;
            round.sums.variance += after.variance;
            round.top_reading = round.top_reading.max(reading + after.exact);
            round.allocated += block.bytes();
        }
    }

    fn rise_to(&mut self, level: Level) {
        self.latest = level;
        let round = &mut self.round;
        round.top = round.top.max(level.bytes());
        round.sums.max_exact = round.sums.max_exact.max(level.exact);
        if level.sampled > round.sampled_top.sampled {
            round.sampled_top = level;
        }
        if level.bytes() > self.top.bytes() {
            self.top = level;
        }
    }

    pub fn freed(&mut self, block: Block, age: u64) {
        let churn = block.error().powi(2) * age as f64;
        self.round.sums.churn += churn;
        self.round.sums.churn_age += churn * age as f64;
    }

    /// At most [`Peak::top`], and never below its exact part.
    pub fn estimate(&self) -> Estimate {
        let mut rounds = self.rounds.clone();
        add(&mut rounds, self.round.pool(false));
        let highest = pool_highest(&Vec::from_iter(rounds.into_values().rev()));
        // A large block that is there only once is no error, however small it is beside the error.
        let with_exact = highest.max_exact as f64 + highest.sampled / highest.readings;
        let with_exact = with_exact.min(highest.height_with_max_exact);
        let beyond_chance =
            self.top.bytes() as f64 - highest.chance_excess(self.top.sample_bytes());
        let peak = highest.mean().max(with_exact).max(beyond_chance);
        let bytes = (peak.round() as u64).clamp(self.top.exact, self.top.bytes());
        // No number of looks shows the shape of a heap of only a few samples.
        let is_resolved = bytes as f64 > 3.0 * self.top.sample_bytes();
        Estimate::new(
            bytes,
            self.top,
            if is_resolved {
                highest.replacements()
            } else {
                1.0
            },
        )
    }
}

fn add(rounds: &mut BTreeMap<u32, Pool>, round: Pool) {
    let pool = rounds
        .entry((100.0 * round.mean().ln()) as u32)
        .or_default();
    *pool = pool.with(round);
}

/// `rounds` has the highest first, and at least one.
fn pool_highest(rounds: &[Pool]) -> Pool {
    let mut highest = rounds[0];
    for (at, next) in rounds.iter().enumerate().skip(1) {
        let (mean, error) = (highest.mean(), highest.error());
        let is_near = next.mean() >= mean - POOL_ERRORS * error;
        // A few rounds far above very many may be no more than the luckiest of those.
        let mut lower = Pool::default();
        let is_luck = |round: &Pool| {
            lower = lower.with(*round);
            let error = lower.mean_variance().max(highest.mean_variance()).sqrt();
            let reach = error * (1.5 + (2.0 * lower.replacements().ln()).sqrt());
            lower.readings >= 4.0 * highest.readings && mean - round.mean() <= reach
        };
        if !is_near && !rounds[at..].iter().any(is_luck) {
            break;
        }
        highest = highest.with(*next);
    }
    highest
}
