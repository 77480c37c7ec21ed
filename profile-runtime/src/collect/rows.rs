//! The sums that become a profile's samples.

use std::sync::Arc;

use super::stack::Stack;
pub use super::stack_map::Detail;
use super::stack_map::{Key, StackMap};

pub struct Row {
    pub stack: Arc<Stack>,
    pub detail: Detail,
    /// As many as the kind has sample types.
    pub values: [f64; 5],
}

#[derive(Clone, Copy, Default)]
struct Sums {
    count: f64,
    ns: f64,
    samples: f64,
}

/// A count and a time in nanoseconds, by stack.
#[derive(Clone, Default)]
pub struct Table {
    rows: StackMap<Sums>,
    /// The real samples that it rests on.
    pub samples: u64,
}

impl Table {
    pub fn add(&mut self, stack: &Arc<Stack>, detail: Detail, count: f64, ns: f64) {
        let number = self.rows.row_of(stack, detail);
        let sums = self.rows.value_mut(number);
        sums.count += count;
        sums.ns += ns;
    }

    /// Counts a real sample in its row, as the third value, for a kind whose rows are filtered.
    pub fn add_sample(&mut self, stack: &Arc<Stack>, detail: Detail) {
        let number = self.rows.row_of(stack, detail);
        self.rows.value_mut(number).samples += 1.0;
    }

    /// The stack that [`Table::add`] counts `stack` under: a shorter one, where memory is short.
    pub fn kept(&mut self, stack: &Arc<Stack>, detail: Detail) -> Arc<Stack> {
        let number = self.rows.row_of(stack, detail);
        self.rows.stack(number).clone()
    }

    pub fn total_ns(&self) -> f64 {
        self.rows.iter().map(|(_, sums)| sums.ns).sum()
    }

    /// With `cut`, it is left empty.
    pub fn rows(&mut self, cut: bool) -> Rows {
        if cut {
            std::mem::take(self)
        } else {
            self.clone()
        }
        .into_rows()
    }

    pub fn into_rows(self) -> Rows {
        let row = |(Key { stack, detail }, Sums { count, ns, samples })| Row {
            stack,
            detail,
            values: [count, ns, samples, 0.0, 0.0],
        };
        Rows {
            rows: self.rows.into_pairs().map(row).collect(),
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
