//! A map from addresses to blocks, whose memory comes from the system's allocator.
//!
//! The program's allocator may hold a lock of its own while it calls `malloc`, where we see it.
//! Asking it for memory from there would never return.

use std::alloc::{GlobalAlloc, Layout, System};
use std::{mem, slice};

use super::block::Block;
use crate::thread_state::apart;

/// An entry of all zeros is free.
#[derive(Clone, Copy)]
struct Entry {
    address: usize,
    block: Block,
}

/// Open addressing with linear probing, at most half full.
pub struct Table {
    /// Empty, or a power of two in length and allocated by [`Table::grow`].
    entries: &'static mut [Entry],
    used: usize,
}

impl Table {
    pub const fn new() -> Self {
        Self {
            entries: &mut [],
            used: 0,
        }
    }

    fn home(&self, address: usize) -> usize {
        let mixed = (address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.wrapped((mixed >> 32) as usize)
    }

    fn wrapped(&self, at: usize) -> usize {
        at & self.entries.len().wrapping_sub(1)
    }

    /// Where the address is, or would go. `None` while the table has no memory.
    fn find(&self, address: usize) -> Option<usize> {
        let mut at = self.home(address);
        while ![0, address].contains(&self.entries.get(at)?.address) {
            at = self.wrapped(at + 1);
        }
        Some(at)
    }

    /// Returns the block that had this address, which is not 0. `None` if there is no memory.
    pub fn insert(&mut self, address: usize, block: Block) -> Option<Option<Block>> {
        if self.used >= self.entries.len() / 2 {
            self.grow()?;
        }
        let at = self.find(address)?;
        let before = mem::replace(&mut self.entries[at], Entry { address, block });
        self.used += usize::from(before.address == 0);
        Some((before.address != 0).then_some(before.block))
    }

    pub fn remove(&mut self, address: usize) -> Option<Block> {
        let mut gap = self
            .find(address)
            .filter(|&at| self.entries[at].address != 0)?;
        let (block, mut at) = (self.entries[gap].block, self.wrapped(gap + 1));
        // Entries that probed past the gap move back into it, so that lookups still find them.
        while self.entries[at].address != 0 {
            let distance_from = |start: usize| self.wrapped(at.wrapping_sub(start));
            if distance_from(self.home(self.entries[at].address)) >= distance_from(gap) {
                self.entries[gap] = self.entries[at];
                gap = at;
            }
            at = self.wrapped(at + 1);
        }
        self.entries[gap].address = 0;
        self.used -= 1;
        Some(block)
    }

    pub fn capacity(&self) -> usize {
        self.entries.len() / 2
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, Block)> {
        let used = self.entries.iter().filter(|it| it.address != 0);
        used.map(|it| (it.address, it.block))
    }

    /// Where it can, the table stays out of the program's heap, whose layout it would change. The
    /// caller's stack may be about to overflow, which must not happen with our heap locked.
    fn grow(&mut self) -> Option<()> {
        apart(|| self.double())
    }

    #[inline(never)]
    fn double(&mut self) -> Option<()> {
        let length = (2 * self.entries.len()).max(16);
        let layout = Layout::array::<Entry>(length).ok()?;
        // SAFETY: the size is not zero, zeros are valid entries, and only `drop` frees them.
        let entries = unsafe {
            let start = System.alloc_zeroed(layout).cast::<Entry>();
            (!start.is_null()).then(|| slice::from_raw_parts_mut(start, length))?
        };
        for (address, block) in mem::replace(self, Self { entries, used: 0 }).iter() {
            self.insert(address, block);
        }
        Some(())
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        let entries = mem::take(&mut self.entries);
        if !entries.is_empty() {
            let layout = Layout::for_value(entries);
            // SAFETY: `grow` allocated the entries with this layout, and nothing else refers to them.
            unsafe { System.dealloc(entries.as_mut_ptr().cast(), layout) };
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_agrees_with_an_ordinary_map() {
        let (mut table, mut map, mut state) = (Table::new(), BTreeMap::new(), 1u64);
        assert!(table.remove(16).is_none());
        for step in 0..50_000 {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            let address = 16 + (state >> 33) as usize % (10 + step / 50) * 4096;
            if state >> 63 == 0 {
                let block = Block::new(0, 1.0);
                let before = table.insert(address, block).unwrap();
                assert_eq!(before.map(|it| it.id), map.insert(address, block.id));
            } else {
                assert_eq!(table.remove(address).map(|it| it.id), map.remove(&address));
            }
        }
        assert_eq!(table.used, map.len());
        assert_eq!(
            BTreeMap::from_iter(table.iter().map(|it| (it.0, it.1.id))),
            map
        );
    }
}
