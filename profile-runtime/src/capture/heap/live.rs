//! The sampled blocks that have not been freed, by address.
//!
//! Runs inside the allocator. Its tables allocate while their lock is held, so a thread that holds
//! one passes its own frees by.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};

use super::block::{Block, ERROR_UNIT};
use super::table::Table;
use crate::lock;
use crate::sys::in_forked_child;
use crate::thread_state::local::Local;
use crate::thread_state::own_work;

const SLOTS: usize = 1 << 18;
const SHARDS: usize = 64;
const MAX_COUNT: u8 = 0x7f;
/// Set in every slot while all frees are wanted.
const ALL: u8 = 0x80;

/// How many blocks each slot stands for, and [`ALL`]. A count that reaches [`MAX_COUNT`] stays there
/// until [`clear`]. Written under the lock of the slot's shard.
static FILTER: [AtomicU8; SLOTS] = [const { AtomicU8::new(0) }; SLOTS];
static BLOCKS: [Mutex<Table>; SHARDS] = [const { Mutex::new(Table::new()) }; SHARDS];
/// Sums over all blocks: their number, their `bytes`, and their `variance`.
static COUNT: AtomicU64 = AtomicU64::new(0);
static BYTES: AtomicU64 = AtomicU64::new(0);
static VARIANCE: AtomicU64 = AtomicU64::new(0);
/// With more blocks than this, the rate follows the size of the heap.
static MAX_BLOCKS: AtomicU64 = AtomicU64::new(u64::MAX);
/// Set when the rate has been made coarser, until that is reported.
static COARSENED: AtomicBool = AtomicBool::new(false);
/// A coarser rate gives the live heap this many samples, for an error of 2%.
const COARSE_SAMPLES: u64 = 2500;

impl Block {
    fn add_to_sums(self, sign: i64) {
        for (sum, value) in [
            (&COUNT, 1),
            (&BYTES, self.bytes),
            (&VARIANCE, self.variance),
        ] {
            if value != 0 {
                sum.fetch_add(value.wrapping_mul(sign as u64), Relaxed);
            }
        }
    }
}

pub fn limit_live_samples(blocks: usize) {
    MAX_BLOCKS.store(blocks as u64, Relaxed);
}

/// `rate`, or a coarser one while too many blocks are live. Each doubling of the heap then adds
/// fewer than [`COARSE_SAMPLES`]. A rate of 1 is a promise of exact figures, and stays.
pub fn affordable(rate: u64) -> u64 {
    let coarse = bytes() / COARSE_SAMPLES;
    if rate <= 1 || coarse <= rate || COUNT.load(Relaxed) <= MAX_BLOCKS.load(Relaxed) {
        return rate;
    }
    COARSENED.store(true, Relaxed);
    coarse
}

/// Says so if [`affordable`] has changed the rate since the last call.
pub fn take_warning() -> Option<String> {
    let warning = "too many sampled blocks are live for `max_memory`, so the heap is sampled more \
        coarsely than `rate` asks; raise `max_memory` to keep that rate";
    COARSENED.swap(false, Relaxed).then(|| warning.into())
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

/// An upper bound on the standard error of [`bytes`].
pub fn error() -> f64 {
    (VARIANCE.load(Relaxed) as f64).sqrt() * ERROR_UNIT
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
    if blocks.load(Relaxed) & MAX_COUNT != MAX_COUNT {
        blocks.store(blocks.load(Relaxed).saturating_add_signed(change), Relaxed);
    }
}

/// Returns the block that was listed at this address.
pub fn insert(local: &Local, address: usize, block: Block) -> Option<Block> {
    in_shard(local, slot(address), |blocks| {
        // Out of memory, the block stays in the profile as if never freed.
        let stale = blocks.insert(address, block)?;
        stale.inspect(|it| it.add_to_sums(-1));
        block.add_to_sums(1);
        count(address, stale.is_none().into());
        stale
    })
}

#[inline]
pub fn remove(local: &Local, address: usize) -> Option<Block> {
    (FILTER[slot(address)].load(Relaxed) & MAX_COUNT != 0).then(|| remove_listed(local, address))?
}

fn remove_listed(local: &Local, address: usize) -> Option<Block> {
    in_shard(local, slot(address), |blocks| {
        let block = blocks.remove(address)?;
        block.add_to_sums(-1);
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
                block.add_to_sums(-1);
                FILTER[slot(address)].fetch_and(ALL, Relaxed);
            }
            Some(())
        });
    }
}

pub fn want_all_frees(local: &Local, on: bool) {
    for shard in 0..SHARDS {
        in_shard(local, shard, |_| {
            edit_slots(shard, |slot| if on { slot | ALL } else { slot & MAX_COUNT });
            Some(())
        });
    }
}

fn edit_slots(shard: usize, edit: impl Fn(u8) -> u8) {
    let slots = FILTER.iter().skip(shard).step_by(SHARDS);
    slots.for_each(|slot| slot.store(edit(slot.load(Relaxed)), Relaxed));
}
