//! Shortens stacks, so that many of them become one. A marker stands wherever frames are left out.

use crate::capture::walk::{OMITTED, RECURSION};

/// The name of a frame that stands for others.
pub fn marker_name(address: u64) -> Option<&'static str> {
    match address {
        RECURSION => Some("[recursion]"),
        OMITTED => Some("[frames omitted]"),
        _ => None,
    }
}

/// Keeps each address where it is nearest to the leaf. No function leaves the stack, so every
/// function's own and cumulative values stay exact.
pub fn fold_recursion(frames: &[u64]) -> Vec<u64> {
    let mut folded = Vec::with_capacity(frames.len());
    for &address in frames {
        let frame = match address {
            OMITTED => OMITTED,
            _ if folded.contains(&address) => RECURSION,
            _ => address,
        };
        match folded.last_mut() {
            Some(last @ &mut (RECURSION | OMITTED)) if marker_name(frame).is_some() => {
                *last = if frame == OMITTED { OMITTED } else { *last };
            }
            _ => folded.push(frame),
        }
    }
    folded
}

/// Keeps so many frames at the leaf and at the root.
pub fn keep_ends(frames: &[u64], inner: usize, outer: usize) -> Vec<u64> {
    if frames.len() <= inner + outer {
        return frames.to_vec();
    }
    let (leaf_end, root_end) = (&frames[..inner], &frames[frames.len() - outer..]);
    let mut kept = [leaf_end, &[OMITTED], root_end].concat();
    kept.dedup_by(|next, first| {
        let both = marker_name(*next).and(marker_name(*first)).is_some();
        *first = if both { OMITTED } else { *first };
        both
    });
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_keeps_every_address_and_marks_every_gap() {
        assert_eq!(fold_recursion(&[10, 11, 12]), [10, 11, 12]);
        assert_eq!(
            fold_recursion(&[10, 11, 12, 11, 12, 13, 12, 12, 14]),
            [10, 11, 12, RECURSION, 13, RECURSION, 14]
        );
        assert_eq!(
            fold_recursion(&[10, 10, OMITTED, 10, 14]),
            [10, OMITTED, 14]
        );
    }

    #[test]
    fn the_middle_becomes_one_marker() {
        assert_eq!(keep_ends(&[10, 11, 12], 2, 1), [10, 11, 12]);
        assert_eq!(keep_ends(&[10, 11, 12, 13], 1, 0), [10, OMITTED]);
        assert_eq!(
            keep_ends(&[10, RECURSION, 12, 13, RECURSION, 14], 2, 2),
            [10, OMITTED, 14]
        );
    }
}
