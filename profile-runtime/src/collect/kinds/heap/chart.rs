//! Memory over time, in a bounded number of points.

use profiled_format::MemoryPoint;

/// A longer run keeps its points further apart.
const MAX_POINTS: usize = 2000;
const MIN_SPACING_NS: u64 = 2_000_000;

#[derive(Default)]
pub struct Chart {
    points: Vec<MemoryPoint>,
    spacing_ns: u64,
    /// The highest of all that were offered, which may have come too soon after another.
    highest: MemoryPoint,
}

impl Chart {
    /// Adds a point, unless the last is too recent and this one is no `must`.
    pub fn add(&mut self, point: MemoryPoint, must: bool) -> bool {
        if point.live_bytes > self.highest.live_bytes {
            self.highest = point;
        }
        let last_ns = self.points.last().map_or(0, |it| it.at_ns);
        let spacing_ns = if must {
            1
        } else {
            self.spacing_ns.max(MIN_SPACING_NS)
        };
        if point.at_ns < last_ns + spacing_ns {
            return false;
        }
        if self.points.len() >= MAX_POINTS {
            let higher = |pair: &[MemoryPoint]| pair.iter().copied().max_by_key(|it| it.live_bytes);
            self.points = self.points.chunks(2).filter_map(higher).collect();
            self.spacing_ns = (point.at_ns - self.points[0].at_ns) / self.points.len() as u64;
        }
        self.points.push(point);
        true
    }

    /// It begins where this one ends.
    pub fn next_period(&self) -> Self {
        Self {
            highest: self.points.last().copied().unwrap_or_default(),
            ..Self::default()
        }
    }

    /// Points that reach `peak`. What is above it is sampling error, and is cut off.
    pub fn points(&self, peak: u64) -> Vec<MemoryPoint> {
        let mut points = self.points.clone();
        if self.highest.live_bytes != 0 {
            match points.binary_search_by_key(&self.highest.at_ns, |it| it.at_ns) {
                Ok(at) => points[at] = self.highest,
                Err(at) => points.insert(at, self.highest),
            }
        }
        points
            .iter_mut()
            .for_each(|it| it.live_bytes = it.live_bytes.min(peak));
        points
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_highest_point_is_the_peak_however_short_it_was() {
        let mut chart = Chart::default();
        for step in 1..100_000 {
            let live_bytes = if step == 77_777 { 50 } else { step % 10 };
            chart.add(
                MemoryPoint {
                    at_ns: step * 100_000,
                    live_bytes,
                    rss_bytes: 0,
                },
                false,
            );
        }
        for peak in [50, 5] {
            let points = chart.points(peak);
            assert!(points.len() <= MAX_POINTS + 1 && points.is_sorted_by_key(|it| it.at_ns));
            assert_eq!(points.iter().map(|it| it.live_bytes).max(), Some(peak));
        }
    }
}
