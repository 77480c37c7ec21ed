//! All that the unwinder knows of the code in memory, at one time.

use std::ops::Range;
use std::sync::Arc;

use super::tables::Tables;

pub struct Code {
    /// Sorted by address, as `ranges` is.
    tables: Vec<Arc<Tables>>,
    /// Executable memory.
    ranges: Vec<Range<u64>>,
    /// Where a thread's outermost frame can be.
    roots: Vec<Range<u64>>,
    pub(super) generation: u32,
    /// Higher is newer.
    pub(super) edition: u64,
}

impl Code {
    pub fn new(
        tables: impl Iterator<Item = Arc<Tables>>,
        mut ranges: Vec<Range<u64>>,
        roots: Vec<Range<u64>>,
        generation: u32,
        edition: u64,
    ) -> Self {
        let mut tables = Vec::from_iter(tables);
        tables.sort_unstable_by_key(|it| it.range.start);
        ranges.sort_unstable_by_key(|it| it.start);
        Self {
            tables,
            ranges,
            roots,
            generation,
            edition,
        }
    }

    /// The tables of the module that holds `address`.
    pub(super) fn tables(&self, address: u64) -> Option<&Tables> {
        let next = self.tables.partition_point(|it| it.range.end <= address);
        let tables = self.tables.get(next)?;
        tables.range.contains(&address).then_some(tables)
    }

    pub(super) fn holds(&self, address: u64) -> bool {
        let next = self.ranges.partition_point(|it| it.end <= address);
        self.ranges
            .get(next)
            .is_some_and(|it| it.contains(&address))
    }

    pub(super) fn is_root(&self, address: u64) -> bool {
        self.roots.iter().any(|it| it.contains(&address))
    }
}
