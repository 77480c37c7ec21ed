//! Writes the report: one HTML page that needs nothing else.

use crate::{MarkStats, MemoryPoint, Profile};

/// All that one page shows.
#[derive(Clone, Copy, Default)]
pub struct Report<'a> {
    /// The heading, usually the executable's name.
    pub title: &'a str,
    /// Each profile with the name of its kind (`cpu`, `mem`, `lock`, `block`, `wall`, `threads`).
    pub profiles: &'a [(&'a str, &'a Profile)],
    /// The `time` table.
    pub marks: &'a [MarkStats],
    /// Memory over time.
    pub memory: &'a [MemoryPoint],
}

/// The page.
pub fn write(_report: &Report<'_>) -> String {
    todo!()
}
