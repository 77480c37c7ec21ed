//! The few x86-64 instructions that unwinding has to recognize.

use super::{Call, Prologue};

/// The bytes that a call puts on the stack.
pub const PUSHED_BY_CALL: u32 = 8;

const ENDBR64: &[u8] = &[0xf3, 0x0f, 0x1e, 0xfa];
const MOV_RBP_RSP: [u8; 3] = [0x48, 0x89, 0xe5];
const PUSH_RBP: u8 = 0x55;

/// The call that `code` seems to end in, at the address `end`. Instructions can't be told apart
/// backwards, so the target has to be checked.
pub fn call_before(code: &[u8], end: u64) -> Option<Call> {
    let (code, distance) = code.split_last_chunk()?;
    let target = end.wrapping_add_signed(i32::from_le_bytes(*distance).into());
    match code {
        [.., 0xe8] => Some(Call::Direct(target)),
        [.., 0xff, 0x15] => Some(Call::Through(target)),
        _ => None,
    }
}

/// Whether `code` starts by jumping through a slot, as a PLT's stubs do.
pub fn is_stub(code: &[u8]) -> bool {
    let code = code.strip_prefix(ENDBR64).unwrap_or(code);
    matches!(code, [0xff, 0x25, ..] | [0xf2, 0xff, 0x25, ..])
}

/// Follows `code` up to the first instruction that is none of a prologue's.
pub fn prologue(code: &[u8]) -> Option<Prologue> {
    let mut rest = code.strip_prefix(ENDBR64).unwrap_or(code);
    let mut prologue = Prologue::default();
    loop {
        let (length, grows) = match *rest {
            [PUSH_RBP, ..] => {
                prologue.fp_saved_at = Some(prologue.size + 8);
                (1, 8)
            }
            _ if rest.starts_with(&MOV_RBP_RSP) => {
                prologue.fp_points_at = Some(prologue.size);
                (3, 0)
            }
            // push
            [0x50..=0x57, ..] => (1, 8),
            [0x41, 0x50..=0x57, ..] => (2, 8),
            // sub rsp
            [0x48, 0x83, 0xec, n, ..] => (4, u32::from(n)),
            [0x48, 0x81, 0xec, a, b, c, d, ..] => (7, u32::from_le_bytes([a, b, c, d])),
            // A stack probe: mov qword [rsp], 0
            [0x48, 0xc7, 0x04, 0x24, 0, 0, 0, 0, ..] => (8, 0),
            _ => return Some(prologue),
        };
        prologue.size += u64::from(grows);
        rest = rest.get(length..)?;
    }
}

/// At least how far the frame pointer lies above the stack pointer, going by the last prologue in
/// `code`, which ends at the function's current call.
pub fn least_frame_size(code: &[u8]) -> u64 {
    let sets_fp = |it: &[u8]| it[0] == PUSH_RBP && it[1..] == MOV_RBP_RSP;
    let start = code.windows(4).rposition(sets_fp);
    start
        .and_then(|it| prologue(&code[it + 4..]))
        .map_or(0, |it| it.size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_prologue_gives_the_frame_size() {
        let earlier = [0x55, 0x48, 0x89, 0xe5, 0x48, 0x83, 0xec, 0x70, 0xc3];
        let ours = [
            0x55, 0x48, 0x89, 0xe5, 0x41, 0x57, 0x53, 0x48, 0x83, 0xec, 0x28, 0xe8,
        ];
        assert_eq!(least_frame_size(&[&earlier[..], &ours].concat()), 16 + 0x28);
        assert_eq!(least_frame_size(&[0x90, 0xe8]), 0);
    }

    #[test]
    fn a_call_is_direct_or_through_a_slot() {
        assert_eq!(
            call_before(&[0xe8, 0xf0, 0xff, 0xff, 0xff], 100),
            Some(Call::Direct(84))
        );
        assert_eq!(
            call_before(&[0xff, 0x15, 4, 0, 0, 0], 100),
            Some(Call::Through(104))
        );
        assert_eq!(
            call_before(&[0x90, 0x90, 0x90, 0x90, 0xff, 0xd0], 100),
            None
        );
    }
}
