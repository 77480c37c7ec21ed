//! Sums a profile by function.

use crate::Profile;

/// Functions by cost, the largest flat value first.
pub struct Top {
    /// The sum over all samples.
    pub total: i64,
    /// Every function with a nonzero value.
    pub rows: Vec<Row>,
}

/// One function's share.
pub struct Row {
    /// Its full name.
    pub name: String,
    /// The value of the samples that end in it.
    pub flat: i64,
    /// The value of the samples that pass through it.
    pub cum: i64,
}

/// Sums the sample type at `index` as Go's `pprof -top` does.
pub fn functions(_profile: &Profile, _index: usize) -> Top {
    todo!()
}

/// The same, but `flat` goes to the innermost frame outside the standard library: the place that
/// allocated or locked.
pub fn sites(_profile: &Profile, _index: usize) -> Top {
    todo!()
}
