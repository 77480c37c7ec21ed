//! A kind's values by stack, within the memory quota.
//!
//! A row keeps its stack for as long as the map lives, so a scraper never sees a value move from
//! one sample to another. Only stacks that are new to the map are shortened, and the further, the
//! more of the quota the map has taken. No map takes all of it, which leaves room for a later one.

use std::sync::Arc;

use profiled_format::IndexMap;

use super::quota::{self, Charge};
use super::stack::{OTHER, Shortening, Stack};
use crate::capture::event::Context;
use crate::capture::unwind::Activity;

/// What a row costs here, in a snapshot, in a profile and in the summary's tables.
const ROW_BYTES: usize = 450;
/// What each of its frames costs in a profile, and while that is encoded.
const FRAME_BYTES: usize = 10;

/// The forms that a new stack may take, best first. Each is used until the map has taken this part
/// of the quota that others have left to it.
const STEPS: [(Option<Shortening>, f64); 6] = [
    (None, 0.55),
    (Some(Shortening::RECURSION), 0.65),
    (Some(Shortening::ends(24, 24)), 0.72),
    (Some(Shortening::ends(16, 16)), 0.77),
    (Some(Shortening::ends(6, 16)), 0.81),
    (Some(Shortening::ends(1, 0).without_labels()), 0.85),
];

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

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub stack: Arc<Stack>,
    pub detail: Detail,
}

/// Rows are numbered in the order of first sight.
#[derive(Clone, Default)]
pub struct StackMap<V> {
    rows: IndexMap<Key, V>,
    charge: Charge,
    /// The charge, and those of the rows' stacks.
    bytes: usize,
}

impl<V: Default> StackMap<V> {
    /// The number of the row that counts `stack`, which is added if need be.
    pub fn row_of(&mut self, stack: &Arc<Stack>, detail: Detail) -> usize {
        let stack = stack.clone();
        let mut key = Key { stack, detail };
        for (shortening, part) in STEPS {
            if let Some(shortening) = shortening {
                key.stack = key.stack.shortened(shortening);
            }
            if let Some(number) = self.rows.get_index_of(&key) {
                return number;
            }
            if self.bytes as f64 <= part * (self.bytes + quota::free()) as f64 {
                return self.insert(key, V::default());
            }
        }
        if !key.stack.frames.is_empty() {
            key.stack = Stack::named(&Context::default(), OTHER);
        }
        let known = self.rows.get_index_of(&key);
        known.unwrap_or_else(|| self.insert(key, V::default()))
    }

    /// Adds a row that is not in the map, whatever it costs, and gives its number.
    pub fn insert(&mut self, key: Key, value: V) -> usize {
        let bytes = ROW_BYTES + FRAME_BYTES * key.stack.frames.len();
        self.charge.add(bytes);
        self.bytes += bytes + key.stack.bytes();
        self.rows.insert_full(key, value).0
    }

    pub fn stack(&self, number: usize) -> &Arc<Stack> {
        let (key, _) = self.rows.get_index(number).expect("rows are never removed");
        &key.stack
    }

    pub fn value_mut(&mut self, number: usize) -> &mut V {
        &mut self.rows[number]
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Key, &V)> {
        self.rows.iter()
    }

    pub fn into_pairs(self) -> impl Iterator<Item = (Key, V)> {
        self.rows.into_iter()
    }
}
