//! Numbers sets of labels, so that a thread's labels are one word that a signal handler can copy.
//!
//! There is room for only so many, and a key with endless values must not take that of the others.

use rustc_hash::FxHashMap;

pub const OTHER: &str = "[other]";
/// Distinct labels. A key may have as many values as there is room left: the first one half of it.
const MAX_LABELS: usize = 20_000;
/// With no room left, a key may still have this many.
const MIN_VALUES: usize = 10;
const MAX_KEYS: usize = 1000;
/// Past this many combinations, a key with over [`MANY_VALUES`] is `[other]` in new ones. Past twice
/// as many, they keep only their innermost label.
const MAX_SETS: usize = 100_000;
const MANY_VALUES: usize = 1000;
/// How many of a combination's labels are kept when it is rebuilt, from the innermost.
const MAX_REBUILT: usize = 64;

#[derive(Clone, Copy)]
struct Set {
    /// The set that this one adds a label to, or 0.
    outer: u32,
    /// The set of that label alone.
    label: u32,
    key: &'static str,
    value: &'static str,
}

#[derive(Default)]
pub struct LabelSets {
    /// From set 1.
    all: Vec<Set>,
    /// The sets of one label, by key and value.
    by_key: FxHashMap<&'static str, FxHashMap<&'static str, u32>>,
    labels: usize,
    /// By the outer set and the label.
    combined: FxHashMap<(u32, u32), u32>,
}

impl LabelSets {
    fn get(&self, id: u32) -> Option<Set> {
        self.all.get((id as usize).wrapping_sub(1)).copied()
    }

    /// A set and those that it adds to, the innermost first.
    fn chain(&self, id: u32) -> impl Iterator<Item = Set> {
        std::iter::successors(self.get(id), |it| self.get(it.outer))
    }

    /// The set of this one label, or the error with that of the `[other]` in its place.
    pub fn single(&mut self, key: &str, value: &str) -> Result<u32, u32> {
        let known = self.by_key.get_key_value(key);
        if let Some(&id) = known.and_then(|it| it.1.get(value)) {
            return Ok(id);
        }
        let room = MAX_LABELS.saturating_sub(self.labels).max(MIN_VALUES);
        let key = match known {
            Some((&key, values)) if values.len() >= room && value != OTHER => {
                return Err(self.other(key));
            }
            Some((&key, _)) => key,
            None if self.by_key.len() >= MAX_KEYS && key != OTHER => return Err(self.other(OTHER)),
            None => key.to_owned().leak(),
        };
        let (value, label) = (&*value.to_owned().leak(), self.all.len() as u32 + 1);
        self.all.push(Set {
            outer: 0,
            label,
            key,
            value,
        });
        self.by_key.entry(key).or_default().insert(value, label);
        self.labels += 1;
        Ok(label)
    }

    fn other(&mut self, key: &str) -> u32 {
        self.single(key, OTHER).unwrap_or_else(|id| id)
    }

    /// The set `outer` with the set of one label added.
    pub fn combine(&mut self, outer: u32, label: u32) -> u32 {
        if self.combined.len() < MAX_SETS
            || outer == 0
            || self.combined.contains_key(&(outer, label))
        {
            return self.add(outer, label);
        }
        let sets = self.chain(label).chain(self.chain(outer));
        let sets: Vec<_> = sets.take(MAX_REBUILT).collect();
        sets.iter().rev().fold(0, |outer, set| {
            let has_many = self.by_key[set.key].len() > MANY_VALUES;
            let label = if has_many {
                self.other(set.key)
            } else {
                set.label
            };
            self.add(outer, label)
        })
    }

    fn add(&mut self, outer: u32, label: u32) -> u32 {
        if let Some(&known) = self.combined.get(&(outer, label)) {
            return known;
        }
        let has_room = self.combined.len() < 2 * MAX_SETS;
        let Some(set) = self.get(label).filter(|_| outer != 0 && has_room) else {
            return label;
        };
        self.all.push(Set { outer, ..set });
        self.combined.insert((outer, label), self.all.len() as u32);
        self.all.len() as u32
    }

    /// The keys and values of a set. Where a key repeats, the innermost counts.
    pub fn pairs(&self, id: u32) -> Vec<(&'static str, &'static str)> {
        let mut pairs: Vec<(&str, &str)> = Vec::new();
        for set in self.chain(id) {
            if pairs.iter().all(|it| it.0 != set.key) {
                pairs.push((set.key, set.value));
            }
        }
        pairs
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(sets: &mut LabelSets, outer: u32, key: &str, value: impl ToString) -> u32 {
        let (Ok(label) | Err(label)) = sets.single(key, &value.to_string());
        sets.combine(outer, label)
    }

    #[test]
    fn a_key_with_endless_values_leaves_the_others_whole_in_every_combination() {
        let mut sets = LabelSets::default();
        for request in 0..12_000 {
            let outer = add(&mut sets, 0, "request", request);
            for route in 0..30 {
                let id = add(&mut sets, outer, "route", route);
                let id = add(&mut sets, id, "zone", "eu");
                let [zone, found, ("request", value)] = sets.pairs(id)[..] else {
                    panic!("{:?}", sets.pairs(id));
                };
                assert_eq!(
                    [zone, found],
                    [("zone", "eu"), ("route", &route.to_string())]
                );
                assert!(value == request.to_string() || value == OTHER && request > 1000);
            }
        }
    }

    #[test]
    fn ids_stay_small_whatever_the_keys_and_values() {
        let mut sets = LabelSets::default();
        let mut id = 0;
        for number in 0..300_000 {
            id = add(&mut sets, id, &(number % 2000).to_string(), number);
        }
        assert!(sets.all.len() < 1 << super::super::slots::BITS);
        assert!(sets.labels <= MAX_LABELS + (MAX_KEYS + 1) * (MIN_VALUES + 1));
    }
}
