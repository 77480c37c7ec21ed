//! Memory over time.

/// The process's memory at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryPoint {
    /// When, on any clock that all points of a series share.
    pub at_ns: u64,
    /// The live heap.
    pub live_bytes: u64,
    /// The resident set.
    pub rss_bytes: u64,
}
