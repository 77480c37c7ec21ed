//! The part of a thread's state that other threads read.

use crate::sys::word::{Wide, Word};

/// Written by its thread alone.
#[repr(align(128))]
pub struct Record {
    pub tid: Word,
    /// The innermost active mark, or 0.
    pub mark: Word,
    /// The set of labels in force, or 0.
    pub labels: Word,
    /// The gates that the thread is inside.
    pub within: Wide,
}

/// What threads without a record read. Nobody writes to it.
pub static NONE: Record = Record::new();

impl Record {
    pub(super) const fn new() -> Self {
        Self {
            tid: Word::new(0),
            mark: Word::new(0),
            labels: Word::new(0),
            within: Wide::new(),
        }
    }
}
