//! How much CPU time a background chore may take.

use std::time::Duration;

/// A head start, and then a fixed part of the time that passes.
pub(super) struct CpuBudget {
    head_start: Duration,
    one_part_in: u32,
    spent: Duration,
}

impl CpuBudget {
    pub(super) fn new(head_start: Duration, one_part_in: u32) -> Self {
        Self {
            head_start,
            one_part_in,
            spent: Duration::ZERO,
        }
    }

    pub(super) fn is_left(&self, elapsed: Duration) -> bool {
        self.spent < self.head_start + elapsed / self.one_part_in
    }

    pub(super) fn spend(&mut self, cpu: Duration) {
        self.spent += cpu;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_costly_chore_runs_seldom_and_a_cheap_one_every_time() {
        let runs = |cost| {
            let mut budget = CpuBudget::new(Duration::from_secs(1), 50);
            let mut tries = |second: &u64| {
                let is_left = budget.is_left(Duration::from_secs(*second));
                is_left.then(|| budget.spend(cost)).is_some()
            };
            (0..1000).step_by(5).filter(&mut tries).count()
        };
        assert_eq!(runs(Duration::from_millis(90)), 200);
        assert_eq!(runs(Duration::from_secs(2)), 11);
    }
}
