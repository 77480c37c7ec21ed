//! Heaps whose peak is known. The argument is the size of the cache, in MiB.

use std::collections::VecDeque;
use std::hint::black_box;

use programs::{arg, truth};

const BLOCK_BYTES: usize = 4096;
const BLOCKS_IN_MIB: usize = 256;
const REPLACEMENTS: usize = 3_000_000;

#[inline(never)]
fn entry() -> Vec<u8> {
    let mut block = Vec::with_capacity(BLOCK_BYTES);
    block.push(1);
    black_box(block)
}

fn filled() -> VecDeque<Vec<u8>> {
    (0..arg::<usize>(2) * BLOCKS_IN_MIB)
        .map(|_| entry())
        .collect()
}

fn replace_oldest(cache: &mut VecDeque<Vec<u8>>, times: usize) {
    for _ in 0..times {
        cache.pop_front();
        cache.push_back(entry());
    }
}

/// A cache that evicts its oldest entry.
pub fn queue() {
    replace_oldest(&mut filled(), REPLACEMENTS);
    truth("finished", true);
}

/// A cache that evicts at random, and makes a short-lived block for each entry.
pub fn lottery() {
    // On the stack, as a list on the heap would in some runs be a sample, and add 5% to 10 MiB.
    let mut slots = [const { Vec::new() }; 100 * BLOCKS_IN_MIB];
    let cache = &mut slots[..arg::<usize>(2) * BLOCKS_IN_MIB];
    cache.fill_with(entry);
    for _ in 0..REPLACEMENTS {
        let slot = &mut cache[fastrand::usize(..cache.len())];
        *slot = Vec::new();
        black_box(Vec::<u8>::with_capacity(BLOCK_BYTES / 2));
        *slot = entry();
    }
    truth("finished", true);
}

/// Fills the cache and drops all of it, again and again.
pub fn batches() {
    (0..200).for_each(|_| drop(black_box(filled())));
}

/// The same as [`queue`], with half as much again for one moment, in small blocks.
pub fn spike() {
    let mut cache = filled();
    replace_oldest(&mut cache, REPLACEMENTS / 2);
    burst(cache.len() / 2);
    replace_oldest(&mut cache, REPLACEMENTS / 2);
}

#[inline(never)]
fn burst(blocks: usize) {
    black_box(Vec::from_iter((0..blocks).map(|_| entry())));
}

/// Leaks small blocks, so many MiB of them.
#[inline(never)]
pub fn leak() {
    for _ in 0..arg::<usize>(2) * (1 << 20) / 64 {
        std::mem::forget(black_box(Box::new([1u8; 64])));
    }
}

/// Leaks a MiB at a time in small blocks, and says so after each.
pub fn growth() {
    for mib in 1..=arg::<usize>(2) {
        (0..BLOCKS_IN_MIB).for_each(|_| std::mem::forget(black_box(vec![1u8; BLOCK_BYTES])));
        truth("mib", mib);
    }
}
