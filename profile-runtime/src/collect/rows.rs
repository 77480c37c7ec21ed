//! The sums that become a profile's samples.

use std::hash::Hash;
use std::sync::Arc;

use profiled_format::IndexSet;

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

/// A map that keeps the order of first sight. Stacks lie in memory in that order, so a pass over a
/// million of them seldom misses the cache.
#[derive(Clone)]
pub struct InOrder<K, V> {
    keys: IndexSet<K>,
    /// By the number of their key.
    pub values: Vec<V>,
}

impl<K, V> Default for InOrder<K, V> {
    fn default() -> Self {
        Self {
            keys: IndexSet::default(),
            values: Vec::new(),
        }
    }
}

impl<K: Hash + Eq, V: Default> InOrder<K, V> {
    /// The key's number and value, both new if it is.
    pub fn entry(&mut self, key: K) -> (u32, &mut V) {
        let number = self.keys.insert_full(key).0 as u32;
        self.values.resize_with(self.keys.len(), V::default);
        (number, &mut self.values[number as usize])
    }

    pub fn key(&self, number: u32) -> Option<&K> {
        self.keys.get_index(number as usize)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.keys.iter().zip(&self.values)
    }

    pub fn into_pairs(self) -> impl Iterator<Item = (K, V)> {
        self.keys.into_iter().zip(self.values)
    }
}

/// A count and a time in nanoseconds, by stack.
#[derive(Clone, Default)]
pub struct Table {
    rows: InOrder<(Arc<Stack>, Detail), [f64; 2]>,
    /// The real samples that it rests on.
    pub samples: u64,
}

impl Table {
    pub fn add(&mut self, stack: &Arc<Stack>, detail: Detail, count: f64, ns: f64) {
        let (_, sums) = self.rows.entry((stack.clone(), detail));
        *sums = [sums[0] + count, sums[1] + ns];
    }

    pub fn total_ns(&self) -> f64 {
        self.rows.values.iter().map(|it| it[1]).sum()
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
        let row = |((stack, detail), [count, ns]): (_, [f64; 2])| Row {
            stack,
            detail,
            values: [count, ns, 0.0, 0.0, 0.0],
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
