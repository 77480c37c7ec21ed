//! The sampled blocks that have not been freed, by address.
//!
//! Runs inside the allocator. Its tables allocate while their lock is held, so a thread that holds
//! one passes its own frees by.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

use super::table::Table;
use crate::lock;
use crate::sys::in_forked_child;
use crate::thread_state::local::Local;
use crate::thread_state::own_work;

const SLOTS: usize = 1 << 18;
const SHARDS: usize = 64;
const MOST: u8 = 0x7f;
/// Set in every slot while all frees are wanted.
const ALL: u8 = 0x80;

/// How many blocks each slot stands for, and [`ALL`]. A count that reaches [`MOST`] stays there
/// until [`clear`]. Written under the lock of the slot's shard.
static FILTER: [AtomicU8; SLOTS] = [const { AtomicU8::new(0) }; SLOTS];
static BLOCKS: [Mutex<Table>; SHARDS] = [const { Mutex::new(Table::new()) }; SHARDS];
/// The sum of all blocks' `bytes`.
static BYTES: AtomicU64 = AtomicU64::new(0);

/// A sampled block.
#[derive(Clone, Copy)]
pub struct Block {
    pub id: u64,
    /// The bytes that it stands for.
    bytes: u64,
}

impl Block {
    pub(super) fn new(bytes: u64) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT.fetch_add(1, Relaxed),
            bytes,
        }
    }
}

/// Neighbours in the heap are neighbours in the filter, so that it takes little of the cache.
#[inline(always)]
fn slot(address: usize) -> usize {
    (address >> 5 ^ address >> 22) % SLOTS
}

/// Whether a block at this address may be a sample, or all frees are wanted.
#[inline(always)]
pub fn wants_free(address: usize) -> bool {
    FILTER[slot(address)].load(Relaxed) != 0
}

/// An estimate of the live heap.
pub fn bytes() -> u64 {
    BYTES.load(Relaxed)
}

fn in_shard<R>(
    local: &Local,
    slot: usize,
    work: impl FnOnce(&mut Table) -> Option<R>,
) -> Option<R> {
    if in_forked_child() || local.heap.in_live_set.replace(1) != 0 {
        return None;
    }
    let _own = own_work();
    let result = work(&mut lock(&BLOCKS[slot % SHARDS]));
    local.heap.in_live_set.set(0);
    result
}

fn count(address: usize, change: i8) {
    let blocks = &FILTER[slot(address)];
    if blocks.load(Relaxed) & MOST != MOST {
        blocks.store(blocks.load(Relaxed).saturating_add_signed(change), Relaxed);
    }
}

/// Returns the block that was listed at this address.
pub fn insert(local: &Local, address: usize, block: Block) -> Option<Block> {
    in_shard(local, slot(address), |blocks| {
        // Out of memory, the block stays in the profile as if never freed.
        let stale = blocks.insert(address, block)?;
        BYTES.fetch_add(
            block.bytes.wrapping_sub(stale.map_or(0, |it| it.bytes)),
            Relaxed,
        );
        count(address, stale.is_none().into());
        stale
    })
}

#[inline]
pub fn remove(local: &Local, address: usize) -> Option<Block> {
    (FILTER[slot(address)].load(Relaxed) & MOST != 0).then(|| remove_listed(local, address))?
}

fn remove_listed(local: &Local, address: usize) -> Option<Block> {
    in_shard(local, slot(address), |blocks| {
        let block = blocks.remove(address)?;
        BYTES.fetch_sub(block.bytes, Relaxed);
        count(address, -1);
        Some(block)
    })
}

pub fn clear(local: &Local) {
    for shard in 0..SHARDS {
        in_shard(local, shard, |blocks| {
            // A slot can only be stuck at the top after many blocks.
            if blocks.capacity() > 100 {
                edit_slots(shard, |slot| slot & ALL);
            }
            for (address, block) in std::mem::replace(blocks, Table::new()).iter() {
                BYTES.fetch_sub(block.bytes, Relaxed);
                FILTER[slot(address)].fetch_and(ALL, Relaxed);
            }
            Some(())
        });
    }
}

pub fn want_all_frees(local: &Local, on: bool) {
    for shard in 0..SHARDS {
        in_shard(local, shard, |_| {
            edit_slots(shard, |slot| if on { slot | ALL } else { slot & MOST });
            Some(())
        });
    }
}

fn edit_slots(shard: usize, edit: impl Fn(u8) -> u8) {
    let slots = FILTER.iter().skip(shard).step_by(SHARDS);
    slots.for_each(|slot| slot.store(edit(slot.load(Relaxed)), Relaxed));
}
