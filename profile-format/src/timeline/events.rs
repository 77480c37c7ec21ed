//! What a timeline takes in, and its tally of that.

/// The begin or the end of a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Edge {
    /// When, on the clock that all events of a timeline share.
    pub ns: u64,
    /// The mark that is entered, or 0 to end the innermost open call. Marks are small and dense.
    pub mark: u32,
}

/// A future from its first poll to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Task {
    /// Its mark.
    pub mark: u32,
    /// On the clock of [`Edge::ns`].
    pub start: u64,
    /// On the same clock.
    pub end: u64,
}

/// How many events a timeline has taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Calls, futures and waits that were encoded.
    pub slices: u64,
    /// CPU samples that were encoded.
    pub samples: u64,
    /// Slices and samples that were not.
    pub lost: u64,
}
