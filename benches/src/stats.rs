//! Arithmetic on paired measurements, and estimates with 95% confidence intervals.

use std::ops::{Add, Div, Mul, Sub};

/// One number a round. Arithmetic between two series pairs their rounds.
#[derive(Clone, Debug)]
pub struct Series(Vec<f64>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    /// Absent where there are too few rounds to give one.
    pub interval: Option<(f64, f64)>,
}

impl From<f64> for Estimate {
    fn from(value: f64) -> Self {
        Self {
            value,
            interval: None,
        }
    }
}

impl Series {
    /// The median. Its interval comes from the ranks alone, and takes six rounds.
    pub fn median(&self) -> Estimate {
        let sorted = self.sorted();
        let n = sorted.len();
        // How many rounds fall below the true median is binomial, whatever their distribution.
        let (mut outside, mut tail, mut term) = (0, 0.0, 0.5f64.powi(n as i32));
        while tail + term <= 0.025 {
            tail += term;
            outside += 1;
            term *= (n + 1 - outside) as f64 / outside as f64;
        }
        Estimate {
            value: sorted[(n - 1) / 2].midpoint(sorted[n / 2]),
            interval: (outside > 0).then(|| (sorted[outside - 1], sorted[n - outside])),
        }
    }

    /// The mean, for costs that fall in only a few rounds. Its interval is Student's, and takes six rounds.
    pub fn mean(&self) -> Estimate {
        let n = self.0.len() as f64;
        let value = self.0.iter().sum::<f64>() / n;
        let variance = self.0.iter().map(|x| (x - value).powi(2)).sum::<f64>() / (n - 1.0);
        // Fisher's expansion of the 97.5% quantile of t.
        let t = 1.96 + 2.372 / (n - 1.0) + 2.823 / (n - 1.0).powi(2);
        let margin = t * (variance / n).sqrt();
        Estimate {
            value,
            interval: (n >= 6.0).then_some((value - margin, value + margin)),
        }
    }

    /// The mean without the lowest and the highest fifth. Unlike a median, it moves smoothly when a
    /// machine has two speeds.
    pub fn trimmed_mean(&self) -> f64 {
        let sorted = self.sorted();
        let cut = sorted.len() / 5;
        Self(sorted[cut..sorted.len() - cut].into()).mean().value
    }

    pub fn max(&self) -> f64 {
        self.0.iter().copied().fold(f64::NEG_INFINITY, f64::max)
    }

    /// By how many percent each round exceeds that of `base`.
    pub fn percent_over(self, base: Self) -> Self {
        (self / base - 1.0) * 100.0
    }

    fn sorted(&self) -> Vec<f64> {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted
    }
}

impl FromIterator<f64> for Series {
    fn from_iter<I: IntoIterator<Item = f64>>(numbers: I) -> Self {
        Self(numbers.into_iter().collect())
    }
}

macro_rules! round_by_round {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Series {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.0.into_iter().zip(other.0).map(|(a, b)| a.$method(b)).collect()
            }
        }

        impl $operator<f64> for Series {
            type Output = Self;
            fn $method(self, other: f64) -> Self {
                self.0.into_iter().map(|a| a.$method(other)).collect()
            }
        }
    )*};
}
round_by_round!(Add add, Sub sub, Mul mul, Div div);

#[cfg(test)]
mod tests {
    use super::*;

    fn up_to(n: u32) -> Series {
        (1..=n).rev().map(f64::from).collect()
    }

    #[test]
    fn a_medians_interval_has_the_ranks_of_the_sign_test() {
        assert_eq!(up_to(5).median(), Estimate::from(3.0));
        assert_eq!(
            up_to(6).median(),
            Estimate {
                value: 3.5,
                interval: Some((1.0, 6.0))
            }
        );
        assert_eq!(up_to(30).median().interval, Some((10.0, 21.0)));
        assert_eq!(up_to(100).median().interval, Some((40.0, 61.0)));
    }

    #[test]
    fn a_means_interval_is_students() {
        // The standard error is 0.9574, and t is 2.262 at 9 degrees of freedom.
        let (low, high) = up_to(10).mean().interval.unwrap();
        assert!(
            (low - 3.334).abs() < 0.01 && (high - 7.666).abs() < 0.01,
            "{low} {high}"
        );
    }

    #[test]
    fn a_trimmed_mean_ignores_a_stall() {
        assert_eq!(Series(vec![3.0, 900.0, 2.0, 4.0, 1.0]).trimmed_mean(), 3.0);
    }
}
