//! A row of results: our figure, the peers', the target and whether it is met.

use crate::stats::Estimate;

/// What a figure must be. Lower is better in every row.
#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    /// At most this many times the lowest of the figures beside it.
    Ratio(f64),
    /// As `Ratio`, but a figure below `under` meets it too.
    RatioOrUnder {
        ratio: f64,
        under: f64,
    },
    /// The figure's confidence interval reaches down to zero.
    Unmeasurable,
}

pub struct Row {
    name: String,
    unit: &'static str,
    figure: Estimate,
    beside: Vec<(String, Estimate)>,
    target: Option<Target>,
}

impl Row {
    /// Without a [`target`](Self::target), a row is context for the others.
    pub fn new(name: impl Into<String>, unit: &'static str, figure: impl Into<Estimate>) -> Self {
        Self {
            name: name.into(),
            unit,
            figure: figure.into(),
            beside: Vec::new(),
            target: None,
        }
    }

    /// Adds a peer's figure, in the same unit.
    pub fn beside(mut self, peer: &str, figure: impl Into<Estimate>) -> Self {
        self.beside.push((peer.into(), figure.into()));
        self
    }

    pub fn target(mut self, target: Target) -> Self {
        self.target = Some(target);
        self
    }

    fn best_peer(&self) -> Option<f64> {
        self.beside
            .iter()
            .map(|(_, figure)| figure.value)
            .reduce(f64::min)
    }

    fn verdict(&self) -> &'static str {
        let Some(target) = self.target else { return "" };
        let of_best = |ratio: f64| self.best_peer().map(|best| best * ratio);
        let limit = match target {
            Target::AtMost(limit) => Some(limit),
            Target::Ratio(ratio) => of_best(ratio),
            Target::RatioOrUnder { ratio, under } => of_best(ratio).map(|limit| limit.max(under)),
            Target::Unmeasurable => {
                return match self.figure.interval {
                    Some((low, _)) if low <= 0.0 => "met",
                    Some(_) => "**missed**",
                    None => "too few rounds",
                };
            }
        };
        let Some(limit) = limit else { return "no peer" };
        let in_doubt = self
            .figure
            .interval
            .is_some_and(|(low, high)| low <= limit && limit < high);
        match (self.figure.value <= limit, in_doubt) {
            (true, false) => "met",
            (true, true) => "met, within noise",
            (false, true) => "**missed**, within noise",
            (false, false) => "**missed**",
        }
    }

    fn cells(&self) -> [String; 6] {
        let amount = |value: f64| match self.unit {
            "" | "%" => format!("{}{}", rounded(value), self.unit),
            unit => format!("{} {unit}", rounded(value)),
        };
        let figure = |figure: Estimate| match figure.interval {
            Some((low, high)) => format!(
                "{} [{}, {}]",
                amount(figure.value),
                rounded(low),
                rounded(high)
            ),
            None => amount(figure.value),
        };
        let beside: Vec<String> = self
            .beside
            .iter()
            .map(|(peer, theirs)| format!("{peer} {}", figure(*theirs)))
            .collect();
        let ratio = self
            .best_peer()
            .filter(|best| *best > 0.0)
            .map(|best| self.figure.value / best);
        let target = self.target.map(|target| match target {
            Target::AtMost(limit) => format!("≤ {}", amount(limit)),
            Target::Ratio(ratio) => format!("ratio ≤ {}", rounded(ratio)),
            Target::RatioOrUnder { ratio, under } => {
                format!("ratio ≤ {}, or under {}", rounded(ratio), amount(under))
            }
            Target::Unmeasurable => "nothing measurable".into(),
        });
        [
            self.name.clone(),
            figure(self.figure),
            beside.join("; "),
            ratio.map(rounded).unwrap_or_default(),
            target.unwrap_or_default(),
            self.verdict().into(),
        ]
    }
}

pub fn markdown(rows: &[Row]) -> String {
    let mut table = String::from(
        "| Measure | Figure | Beside | Ratio | Target | Verdict |\n|---|---|---|---|---|---|\n",
    );
    for row in rows {
        table += &format!("| {} |\n", row.cells().join(" | "));
    }
    table
}

/// About three digits, and no trailing zeros.
fn rounded(value: f64) -> String {
    let scale = match value.abs() {
        100.0.. => 1.0,
        10.0.. => 10.0,
        0.1.. => 100.0,
        _ => 1000.0,
    };
    // Adding zero turns -0 into 0.
    ((value * scale).round() / scale + 0.0).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ratio_is_judged_against_the_best_peer() {
        let row = Row::new("call", "ns", 6.0)
            .beside("slow", 100.0)
            .beside("fast", 10.0)
            .target(Target::Ratio(0.5));
        assert_eq!(
            row.cells(),
            [
                "call",
                "6 ns",
                "slow 100 ns; fast 10 ns",
                "0.6",
                "ratio ≤ 0.5",
                "**missed**"
            ]
        );
    }

    #[test]
    fn a_limit_inside_the_interval_is_reported_as_noise() {
        let verdict = |value, low, high| {
            let figure = Estimate {
                value,
                interval: Some((low, high)),
            };
            Row::new("", "%", figure)
                .target(Target::AtMost(1.0))
                .verdict()
        };
        assert_eq!(verdict(0.5, 0.2, 0.9), "met");
        assert_eq!(verdict(0.9, 0.5, 1.2), "met, within noise");
        assert_eq!(verdict(1.1, 0.8, 1.3), "**missed**, within noise");
        assert_eq!(verdict(1.5, 1.2, 1.9), "**missed**");
    }

    #[test]
    fn a_figure_that_is_no_number_meets_nothing() {
        assert_eq!(
            Row::new("", "ns", f64::NAN)
                .target(Target::AtMost(1.0))
                .verdict(),
            "**missed**"
        );
    }
}
