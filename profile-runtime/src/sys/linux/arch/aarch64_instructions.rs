//! The few Arm64 instructions that unwinding has to recognize. `x86_64_instructions.rs` documents
//! each item.

use super::{Call, Prologue};

pub const PUSHED_BY_CALL: u32 = 0;

pub fn call_before(code: &[u8], end: u64) -> Option<Call> {
    let word = u32::from_le_bytes(*code.last_chunk()?);
    let distance = i64::from((word << 6) as i32 >> 4);
    let is_bl = word >> 26 == 0b10_0101;
    is_bl.then(|| Call::Direct(end.wrapping_sub(4).wrapping_add_signed(distance)))
}

/// A stub loads `x16` and `x17`, and ends in `br x17`. Any of its instructions may be the first here.
pub fn is_stub(code: &[u8]) -> bool {
    let words = code.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it));
    let is_hint = |word: u32| word & 0xffff_f01f == 0xd503_201f;
    let mut others = words.take(6).filter(|&it| !is_hint(it) && it & 0x1e != 16);
    others.next() == Some(0xd61f_0220)
}

/// A return address may be saved anywhere in a frame, so none is followed.
pub fn prologue(_code: &[u8]) -> Option<Prologue> {
    None
}

/// The frame record may lie anywhere in a frame, so the search for it starts at the bottom.
pub fn least_frame_size(_code: &[u8]) -> u64 {
    0
}
