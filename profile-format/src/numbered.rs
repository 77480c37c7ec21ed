//! Numbers distinct values. All types share one hash table's code, which keeps builds short.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::ops::Deref;

use rustc_hash::FxBuildHasher;

/// Distinct values, numbered from 0 in the order of first sight. It reads as a slice of them.
#[derive(Clone)]
pub struct Numbered<T> {
    values: Vec<T>,
    table: Table,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self {
            values: Vec::new(),
            table: Table::default(),
        }
    }
}

impl<T: Hash + Eq> Numbered<T> {
    /// The number of `value`, which is kept if it is new.
    pub fn number(&mut self, value: T) -> u32 {
        let number = self.claim(&value);
        if number as usize == self.values.len() {
            self.values.push(value);
        }
        number
    }

    /// The same for a borrowed value, which is copied only if it is new.
    pub fn number_of<'a, Q: Hash + Eq + ?Sized>(&mut self, value: &'a Q) -> u32
    where
        T: Borrow<Q> + From<&'a Q>,
    {
        let number = self.claim(value);
        if number as usize == self.values.len() {
            self.values.push(value.into());
        }
        number
    }

    /// The values, each at its number.
    pub fn into_vec(self) -> Vec<T> {
        self.values
    }

    fn claim<Q: Hash + Eq + ?Sized>(&mut self, value: &Q) -> u32
    where
        T: Borrow<Q>,
    {
        let is_it = |number: u32| self.values[number as usize].borrow() == value;
        let hash = FxBuildHasher.hash_one(value);
        self.table.claim(hash, self.values.len(), &is_it)
    }
}

impl<T> Deref for Numbered<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.values
    }
}

/// Open addressing. The slots are a power of two, and at most half are taken.
#[derive(Clone, Default)]
struct Table(Vec<Slot>);

#[derive(Clone, Copy, PartialEq)]
struct Slot {
    hash: u32,
    number: u32,
}

const FREE: Slot = Slot {
    hash: 0,
    number: u32::MAX,
};

impl Table {
    /// The number that `is_it` accepts, or else `len`, the next one, which is entered.
    fn claim(&mut self, hash: u64, len: usize, is_it: &dyn Fn(u32) -> bool) -> u32 {
        if len * 2 >= self.0.len() {
            self.grow();
        }
        // Mixed once more, so that evenly spaced addresses don't crowd into runs.
        let hash = (hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32;
        let slot = self.probe(hash, is_it);
        if *slot == FREE {
            let number = len as u32;
            *slot = Slot { hash, number };
        }
        slot.number
    }

    /// The slot that `is_it` accepts, or the free one where it belongs.
    fn probe(&mut self, hash: u32, is_it: &dyn Fn(u32) -> bool) -> &mut Slot {
        let mask = self.0.len() - 1;
        let mut at = hash as usize & mask;
        while self.0[at] != FREE && !(self.0[at].hash == hash && is_it(self.0[at].number)) {
            at = (at + 1) & mask;
        }
        &mut self.0[at]
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![FREE; (self.0.len() * 2).max(16)];
        for slot in std::mem::replace(&mut self.0, larger) {
            if slot != FREE {
                *self.probe(slot.hash, &|_| false) = slot;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_keep_their_numbers_as_the_table_grows() {
        let mut numbered = Numbered::<String>::default();
        for number in 0..10_000 {
            assert_eq!(numbered.number(number.to_string()), number);
            assert_eq!(numbered.number_of(&*(number / 2).to_string()), number / 2);
        }
        assert_eq!((numbered.len(), &*numbered[1234]), (10_000, "1234"));
    }

    #[test]
    fn values_with_one_hash_stay_apart() {
        let mut table = Table::default();
        for len in 0..100 {
            assert_eq!(table.claim(7, len as usize, &|_| false), len);
        }
        assert_eq!(table.claim(7, 100, &|number| number == 42), 42);
    }
}
