//! Numbers sets of labels, so that a thread's labels are one word that a signal handler can copy.

use std::collections::HashMap;
use std::fmt::{Display, Write};
use std::sync::{PoisonError, RwLock};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::mode;
use super::task::{Role, Watched};
use crate::sys::in_forked_child;
use crate::thread_state::own_work;
use crate::thread_state::record::Record;

/// Distinct labels that are kept. Later values become `[other]`, and after 1,000 more, keys do too.
const MAX_LABELS: usize = 10_000;
/// Distinct combinations. In later ones, only the innermost label is kept.
const MAX_SETS: usize = 100_000;
/// A longer key or value is cut to this many characters.
const LONGEST: usize = 200;

#[derive(Clone, Copy)]
struct Set {
    /// The set that this one adds a label to, or 0. Always the lower number.
    outer: u32,
    key: &'static str,
    value: &'static str,
}

struct Sets {
    /// From set 1.
    all: Vec<Set>,
    /// The sets of one label, by `KEY\0VALUE`.
    single: FxHashMap<&'static str, u32>,
    nested: FxHashMap<(u32, u32), u32>,
}

static SETS: RwLock<Sets> = RwLock::new(Sets {
    all: Vec::new(),
    single: HashMap::with_hasher(FxBuildHasher),
    nested: HashMap::with_hasher(FxBuildHasher),
});

/// The set that `find` finds, or else that `add` adds.
fn find_or_add(find: impl Fn(&Sets) -> Option<u32>, add: impl FnOnce(&mut Sets) -> u32) -> u32 {
    if in_forked_child() {
        return 0;
    }
    let _own = own_work();
    let found = find(&SETS.read().unwrap_or_else(PoisonError::into_inner));
    found.unwrap_or_else(|| {
        let mut sets = SETS.write().unwrap_or_else(PoisonError::into_inner);
        find(&sets).unwrap_or_else(|| add(&mut sets))
    })
}

fn cut(text: &str) -> &str {
    text.char_indices()
        .nth(LONGEST)
        .map_or(text, |(end, _)| &text[..end])
}

/// The set of this one label.
pub(super) fn single(key: &str, value: &dyn Display) -> u32 {
    let _own = own_work();
    mode::note_labels();
    let key = cut(key);
    let mut text = String::with_capacity(64);
    text.extend([key, "\0"]);
    _ = write!(text, "{value}");
    if text.len() > LONGEST {
        text.truncate(key.len() + 1 + cut(&text[key.len() + 1..]).len());
    }
    find_or_add(
        |sets| sets.single.get(&*text).copied(),
        |sets| {
            let (key, text) = match sets.single.len().checked_sub(MAX_LABELS) {
                None => (key, text.clone()),
                Some(..1000) => (key, format!("{key}\0[other]")),
                Some(_) => ("[other]", "[other]\0[other]".into()),
            };
            sets.single.get(&*text).copied().unwrap_or_else(|| {
                let text = &*text.leak();
                sets.all.push(Set {
                    outer: 0,
                    key: &text[..key.len()],
                    value: &text[key.len() + 1..],
                });
                sets.single.insert(text, sets.all.len() as u32);
                sets.all.len() as u32
            })
        },
    )
}

/// The set `outer` with the set of one label added.
pub(super) fn nested(outer: u32, label: u32) -> u32 {
    if outer == 0 || label == 0 {
        return outer | label;
    }
    find_or_add(
        |sets| {
            sets.nested
                .get(&(outer, label))
                .copied()
                .or((sets.nested.len() >= MAX_SETS).then_some(label))
        },
        |sets| {
            sets.all.push(Set {
                outer,
                ..sets.all[label as usize - 1]
            });
            sets.nested.insert((outer, label), sets.all.len() as u32);
            sets.all.len() as u32
        },
    )
}

/// The keys and values of a set. Where a key repeats, the innermost counts.
pub fn pairs(mut id: u32) -> Vec<(&'static str, &'static str)> {
    let sets = SETS.read().unwrap_or_else(PoisonError::into_inner);
    let mut pairs: Vec<(&str, &str)> = Vec::new();
    while let Some(set) = sets.all.get((id as usize).wrapping_sub(1)) {
        if pairs.iter().all(|it| it.0 != set.key) {
            pairs.push((set.key, set.value));
        }
        id = set.outer;
    }
    pairs
}

/// The role of a labeled future.
pub struct WithLabel(u32);

impl Role for WithLabel {
    fn begin(&mut self, record: &'static Record, _fresh: bool) {
        record
            .labels
            .set(nested(record.labels.get() as u32, self.0).into());
    }
}

pub fn labeled<F>(future: F, key: &str, value: &dyn Display) -> Watched<F, WithLabel> {
    Watched::new(future, WithLabel(single(key, value)))
}

/// Adds no label, but carries the marks and labels that the future holds across its awaits.
pub fn carried<F>(future: F) -> Watched<F, WithLabel> {
    Watched::new(future, WithLabel(0))
}
