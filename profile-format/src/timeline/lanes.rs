//! Finds each finished future a track on which it overlaps nothing.

use std::collections::BTreeSet;

/// Past this many lanes, all are given up and new ones begun.
const MAX_LANES: usize = 1 << 16;

/// When a lane's last future ended, and the lane's number.
type Lane = (u64, u64);

#[derive(Default)]
pub(super) struct Lanes {
    by_mark: Vec<OfMark>,
    /// Lanes ever made.
    made: u64,
    held: usize,
}

#[derive(Default)]
struct OfMark {
    /// The lane used last. Futures that run one after another never reach the set.
    last: Option<Lane>,
    others: BTreeSet<Lane>,
}

impl Lanes {
    /// The number of a lane of `mark` whose futures all ended by `start`.
    pub(super) fn place(&mut self, mark: u32, start: u64, end: u64) -> u64 {
        if self.held == MAX_LANES {
            self.by_mark.clear();
            self.held = 0;
        }
        if self.by_mark.len() <= mark as usize {
            self.by_mark.resize_with(mark as usize + 1, OfMark::default);
        }
        let lanes = &mut self.by_mark[mark as usize];
        let lane = lanes.take_free(start).unwrap_or_else(|| {
            self.held += 1;
            self.made += 1;
            self.made
        });
        lanes.last = Some((end, lane));
        lane
    }
}

impl OfMark {
    fn take_free(&mut self, start: u64) -> Option<u64> {
        let (end, lane) = self.last.take()?;
        if end <= start {
            return Some(lane);
        }
        self.others.insert((end, lane));
        // The tightest fit leaves the lanes that ended earlier to futures that began earlier.
        let free = *self.others.range(..=(start, u64::MAX)).next_back()?;
        self.others.remove(&free);
        Some(free.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_are_as_many_lanes_as_futures_at_once() {
        let mut lanes = Lanes::default();
        let mut ends = [0; 101];
        for start in 0..10_000 {
            let lane = lanes.place(1, start, start + 100) as usize;
            assert!(ends[lane] <= start);
            ends[lane] = start + 100;
        }
        assert_eq!(lanes.made, 100);
    }

    #[test]
    fn futures_that_all_overlap_take_bounded_memory() {
        let mut lanes = Lanes::default();
        for number in 1..=2 * MAX_LANES as u64 {
            assert_eq!(lanes.place(1, 0, 1), number);
        }
        assert!(lanes.by_mark[1].others.len() < MAX_LANES);
    }
}
