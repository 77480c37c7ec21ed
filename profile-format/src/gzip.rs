//! Gzip in memory.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};

pub(crate) fn compress(bytes: &[u8], level: Compression) -> Vec<u8> {
    let mut gzip = GzEncoder::new(Vec::new(), level);
    gzip.write_all(bytes)
        .and_then(|()| gzip.finish())
        .expect("writing to memory does not fail")
}
