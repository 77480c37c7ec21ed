//! What is kept of a sampled block while it is live.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Variances are kept in units of this many bytes, squared.
pub(super) const ERROR_UNIT: f64 = 16.0;

/// A sampled block.
#[derive(Clone, Copy)]
pub struct Block {
    pub id: u64,
    /// The bytes that it stands for, and the most that it adds to the variance of their sum.
    pub(super) bytes: u64,
    pub(super) variance: u64,
}

impl Block {
    pub(super) fn new(size: u64, objects: f64) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let bytes = objects * size as f64;
        Self {
            id: NEXT.fetch_add(1, Relaxed),
            bytes: bytes as u64,
            variance: (bytes * (bytes - size as f64) / ERROR_UNIT.powi(2)) as u64,
        }
    }
}
