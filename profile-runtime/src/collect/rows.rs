//! The sums that become a profile's samples.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::stack::Stack;
use crate::capture::unwind::Activity;

/// What tells a row from others of the same stack.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Detail {
    None,
    /// The size of a block, in bytes.
    Size(u64),
    State(Activity),
    Thread(u32, Activity),
    /// A suspended future's age, and the time since its last poll, in nanoseconds.
    Future(u64, u64),
    /// The innermost frames of a futex's waiter, whose names tell whether it was a lock.
    Waiter(Arc<Stack>),
}

pub struct Row {
    pub stack: Arc<Stack>,
    pub detail: Detail,
    /// As many as the kind has sample types.
    pub values: [f64; 5],
}

/// A count and a time in nanoseconds, by stack.
#[derive(Clone, Default)]
pub struct Table {
    rows: FxHashMap<(Arc<Stack>, Detail), [f64; 2]>,
    /// The real samples that it rests on.
    pub samples: u64,
}

impl Table {
    pub fn add(&mut self, stack: &Arc<Stack>, detail: Detail, count: f64, ns: f64) {
        let sums = self.rows.entry((stack.clone(), detail)).or_default();
        *sums = [sums[0] + count, sums[1] + ns];
    }

    pub fn total_ns(&self) -> f64 {
        self.rows.values().map(|it| it[1]).sum()
    }

    pub fn into_rows(self) -> Rows {
        let row = |((stack, detail), [count, ns]): (_, [f64; 2])| Row {
            stack,
            detail,
            values: [count, ns, 0.0, 0.0, 0.0],
        };
        Rows {
            rows: self.rows.into_iter().map(row).collect(),
            samples: self.samples,
        }
    }
}

/// All of one kind, at one moment.
#[derive(Default)]
pub struct Rows {
    pub rows: Vec<Row>,
    pub samples: u64,
}
