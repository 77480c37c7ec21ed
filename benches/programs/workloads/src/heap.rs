//! An allocation and its free, deep in the stack, beside a large live heap.

use std::hint::black_box;

use crate::deep::deep;
use crate::setting;
use crate::turns::take_turns;

/// Below the size at which glibc maps each block by itself.
const LIVE_BLOCK: usize = 64 << 10;

/// Holds `live=` bytes, and allocates and frees `size=` bytes an operation.
pub fn alloc_and_free() {
    let size: usize = setting("size");
    let mut live: Vec<Vec<u8>> = Vec::new();
    deep(|| {
        live.resize_with(setting::<usize>("live") / LIVE_BLOCK, || {
            Vec::with_capacity(LIVE_BLOCK)
        })
    });
    take_turns(&|_, ops| {
        deep(|| {
            for _ in 0..ops {
                black_box(Vec::<u8>::with_capacity(size).as_ptr());
            }
        });
    });
    black_box(live);
}
