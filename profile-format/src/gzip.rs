//! Gzip in memory.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};

/// `level` runs from 1, the fastest, to 9.
pub(crate) fn compress(bytes: &[u8], level: u8) -> Vec<u8> {
    compress_pieces(level, |add| add(bytes))
}

/// Compresses all that `write` adds, so that the whole of it is never in memory.
pub(crate) fn compress_pieces(level: u8, write: impl FnOnce(&mut dyn FnMut(&[u8]))) -> Vec<u8> {
    const INFALLIBLE: &str = "writing to memory does not fail";
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(level.into()));
    write(&mut |bytes| encoder.write_all(bytes).expect(INFALLIBLE));
    encoder.finish().expect(INFALLIBLE)
}
