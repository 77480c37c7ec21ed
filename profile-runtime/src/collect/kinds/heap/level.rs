//! The live heap as its samples estimate it, with the error of that estimate.
//!
//! A thread takes one sample from each stretch of its allocations. A stretch that is all live or
//! all freed adds no error, so the variance comes from neighbouring samples that differ: it is half
//! the sum of the squared differences between them.

use rustc_hash::FxHashMap;

/// The live heap at one moment, in bytes.
#[derive(Clone, Copy, Default)]
pub struct Level {
    /// In blocks so large that all of them are recorded.
    pub exact: u64,
    /// In all others, scaled from their samples.
    pub sampled: u64,
    pub samples: u64,
    pub variance: f64,
}

impl Level {
    pub fn bytes(self) -> u64 {
        self.exact + self.sampled
    }

    /// What one of its samples stands for.
    pub fn sample_bytes(self) -> f64 {
        self.sampled as f64 / self.samples.max(1) as f64
    }
}

/// A sampled block.
#[derive(Clone, Copy)]
pub struct Block {
    /// The row that counts it.
    pub site: u32,
    pub tid: u32,
    pub size: u64,
    /// How many blocks it stands for.
    pub objects: f64,
}

impl Block {
    /// Rounded for each block, so that a free cancels its allocation.
    pub fn bytes(self) -> u64 {
        (self.objects * self.size as f64 + 0.5) as u64
    }

    pub fn is_exact(self) -> bool {
        self.objects == 1.0
    }

    /// The standard error that it would bring on its own.
    pub fn error(self) -> f64 {
        self.bytes() as f64 * (1.0 - 1.0 / self.objects).max(0.0).sqrt()
    }
}

struct Entry {
    block: Block,
    /// The count of inexact samples when it was taken.
    born: u64,
    /// The IDs of the inexact samples that its thread took just before and after it.
    before: u64,
    after: u64,
}

const NO_BLOCK: u64 = u64::MAX;

#[derive(Default)]
pub struct LiveBlocks {
    by_id: FxHashMap<u64, Entry>,
    /// Each thread's latest inexact sample, while that is live.
    latest: FxHashMap<u32, u64>,
    inexact_samples: u64,
    pub level: Level,
}

impl LiveBlocks {
    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    /// For an inexact block, gives an unbiased reading of [`Level::sampled`]. The level itself is
    /// too high just after a sample, and too low just before it.
    pub fn insert(&mut self, id: u64, block: Block) -> Option<u64> {
        let (mut reading, mut before) = (None, NO_BLOCK);
        if block.is_exact() {
            self.level.exact += block.bytes();
        } else {
            before = self.latest.insert(block.tid, id).unwrap_or(NO_BLOCK);
            let previous = self.by_id.get_mut(&before).map(|it| {
                it.after = id;
                it.block
            });
            // On average half of the thread's current stretch has passed, with no sample to show it.
            let unseen = previous.map_or(0, |it| it.bytes().saturating_sub(it.size) / 2);
            reading = Some(self.level.sampled + block.size + unseen);
            self.level.sampled += block.bytes();
            self.level.variance +=
                block.error() * (block.error() - previous.map_or(0.0, Block::error));
            self.level.samples += 1;
            self.inexact_samples += 1;
        }
        let (born, after) = (self.inexact_samples, NO_BLOCK);
        self.by_id.insert(
            id,
            Entry {
                block,
                born,
                before,
                after,
            },
        );
        reading
    }

    /// Gives the block, and its age in inexact samples.
    pub fn remove(&mut self, id: u64) -> Option<(Block, u64)> {
        let Entry {
            block,
            born,
            before,
            after,
        } = self.by_id.remove(&id)?;
        if block.is_exact() {
            self.level.exact -= block.bytes();
        } else {
            if self.latest.get(&block.tid) == Some(&id) {
                self.latest.remove(&block.tid);
            }
            let live_neighbours = [before, after]
                .into_iter()
                .filter_map(|it| self.by_id.get(&it));
            let beside: f64 = live_neighbours.map(|it| it.block.error()).sum();
            let variance = self.level.variance - block.error() * (block.error() - beside);
            self.level.sampled -= block.bytes();
            self.level.samples -= 1;
            self.level.variance = if self.level.sampled == 0 {
                0.0
            } else {
                variance.max(0.0)
            };
        }
        Some((block, self.inexact_samples - born))
    }

    pub fn sites(&mut self) -> impl Iterator<Item = &mut u32> {
        self.by_id.values_mut().map(|it| &mut it.block.site)
    }
}
