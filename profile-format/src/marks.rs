//! The `time` table: calls, latency and allocations of each mark.

/// One row of the `time` table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MarkStats {
    /// The mark's name, such as `app::Parser::parse`.
    pub name: String,
    /// How often it was entered. Always exact.
    pub calls: u64,
    /// Elapsed time; a recursive call counts once.
    pub total_ns: u64,
    /// The part of `total_ns` spent running: less than it only for futures.
    pub busy_ns: u64,
    /// The mean duration of a call.
    pub mean_ns: u64,
    /// The median duration.
    pub p50_ns: u64,
    /// The 95th percentile.
    pub p95_ns: u64,
    /// The 99th percentile.
    pub p99_ns: u64,
    /// The longest call.
    pub max_ns: u64,
    /// Allocations made during calls.
    pub allocs: u64,
    /// Their size in all.
    pub alloc_bytes: u64,
    /// Whether only a sample of the calls was timed.
    pub estimated: bool,
}

/// The table as aligned lines of text, in the order given.
pub fn text(_marks: &[MarkStats]) -> String {
    todo!()
}

/// The table as `{"marks": [...]}`.
pub fn json(_marks: &[MarkStats]) -> String {
    todo!()
}
