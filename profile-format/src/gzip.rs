//! Gzip in memory.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};

/// `level` runs from 1, the fastest, to 9.
pub(crate) fn compress(bytes: &[u8], level: u8) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(level.into()));
    encoder
        .write_all(bytes)
        .and_then(|()| encoder.finish())
        .expect("writing to memory does not fail")
}
