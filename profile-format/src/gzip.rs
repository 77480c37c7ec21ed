//! Gzip in memory, as RFC 1952 frames it.

#[cfg(not(feature = "flate2"))]
use miniz_oxide::deflate::compress_to_vec as deflate;

/// The magic number, deflate, no flags, no time, no hint of the level, and an unknown system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

/// `level` runs from 1, the fastest, to 9.
pub(crate) fn compress(bytes: &[u8], level: u8) -> Vec<u8> {
    let mut out = HEADER.to_vec();
    out.extend_from_slice(&deflate(bytes, level));
    out.extend_from_slice(&crc32fast::hash(bytes).to_le_bytes());
    out.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
    out
}

#[cfg(feature = "flate2")]
fn deflate(bytes: &[u8], level: u8) -> Vec<u8> {
    let level = flate2::Compression::new(level.into());
    let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), level);
    std::io::Write::write_all(&mut encoder, bytes)
        .and_then(|()| encoder.finish())
        .expect("writing to memory does not fail")
}
