//! What the collector is told of a mark. Times are in ticks.

/// What a mark did in some stretch of time. A call that outlasts it gives the part that lies in it.
#[derive(Clone, Default, PartialEq)]
pub struct Sums {
    /// Those that began.
    pub calls: u64,
    pub busy: u64,
    /// What futures and spans spent between their runs.
    pub idle: u64,
    pub allocs: u64,
    pub bytes: u64,
    pub estimated: bool,
    /// Of the outermost calls that ended, each in full.
    pub durations: Durations,
}

impl Sums {
    pub fn add(&mut self, more: &Self) {
        self.calls += more.calls;
        self.busy += more.busy;
        self.idle += more.idle;
        self.allocs += more.allocs;
        self.bytes += more.bytes;
        self.estimated |= more.estimated;
        self.durations.add(&more.durations);
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Durations {
    pub sum: u64,
    pub max: u64,
    /// Durations, shortest first, each with how many calls took about that long.
    pub buckets: Vec<(u64, u64)>,
}

impl Durations {
    pub fn add(&mut self, more: &Self) {
        self.sum += more.sum;
        self.max = self.max.max(more.max);
        for &(ticks, calls) in &more.buckets {
            self.add_to_bucket(ticks, calls);
        }
    }

    pub fn add_call(&mut self, ticks: u64) {
        self.sum += ticks;
        self.max = self.max.max(ticks);
        self.add_to_bucket(super::tally::rounded(ticks), 1);
    }

    fn add_to_bucket(&mut self, ticks: u64, calls: u64) {
        match self.buckets.binary_search_by_key(&ticks, |it| it.0) {
            Ok(at) => self.buckets[at].1 += calls,
            Err(at) => self.buckets.insert(at, (ticks, calls)),
        }
    }

    pub fn count(&self) -> u64 {
        self.buckets.iter().map(|it| it.1).sum()
    }

    pub fn percentile(&self, percent: u64) -> u64 {
        let (rank, mut seen) = ((self.count() * percent).div_ceil(100), 0);
        let found = self.buckets.iter().find(|(_, calls)| {
            seen += calls;
            seen >= rank
        });
        found.map_or(0, |it| it.0).min(self.max)
    }
}
