//! A thread's innermost mark, or its set of labels: one word that also says how deep it is nested.
//!
//! Coroutines, joined futures and spans end their marks out of order. One that ends puts the outer
//! word back only if the present word is at least as deep as its own was. Otherwise something
//! further out has ended first, and the outer word may name a mark that is over. So once all have
//! ended, in any order, none is left.

use super::slots;
use crate::sys::word::Word;

const ID: u64 = (1 << slots::BITS) - 1;
/// Bits that are never set in the word, and that a saved copy may use for something else.
pub const SPARE: u64 = BY_SPAN - 1 - ID;
/// Added to the id of a mark that a `tracing` span has entered.
pub const BY_SPAN: u64 = 1 << 41;
const BELOW_DEPTH: u64 = (1 << 42) - 1;

/// Returns the outer word, for [`pop`].
#[inline(always)]
pub fn push(word: &Word, id: u64) -> u64 {
    let outer = word.get();
    word.set((outer | BELOW_DEPTH).wrapping_add(1 + id));
    outer
}

#[inline(always)]
pub fn pop(word: &Word, outer: u64) {
    if word.get().wrapping_sub(outer | BELOW_DEPTH) as i64 > 0 {
        word.set(outer & !SPARE);
    }
}

/// Whether `id`, with or without [`BY_SPAN`], is what was pushed last.
#[inline(always)]
pub fn is(word: &Word, id: u64) -> bool {
    word.get() & BELOW_DEPTH == id
}

/// Whether what was pushed last is a span.
#[inline(always)]
pub fn is_span(word: &Word) -> bool {
    cfg!(feature = "tracing") && word.get() & BY_SPAN != 0
}

/// Whether a call of mark `id` is the very one that a span has just counted, as in a function that
/// has `#[instrument]` too. That holds of one call only.
#[inline(always)]
pub fn take_over_span(word: &Word, id: u32) -> bool {
    let is_same = is_span(word) && is(word, u64::from(id) | BY_SPAN);
    if is_same {
        word.sub(BY_SPAN);
    }
    is_same
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tries every order in which the `open` marks can end and `more` can begin.
    fn explore(current: u64, open: &[u64], more: u64) {
        assert!(!open.is_empty() || current == 0, "{current:x} has stuck");
        if more > 0 {
            let word = Word::new(current);
            let outer = push(&word, more);
            explore(word.get(), &[open, &[outer]].concat(), more - 1);
        }
        for at in 0..open.len() {
            let (word, mut rest) = (Word::new(current), open.to_vec());
            pop(&word, rest.remove(at) | SPARE);
            explore(word.get(), &rest, more);
        }
    }

    #[test]
    fn nothing_sticks_in_whichever_order_marks_end() {
        explore(0, &[], 6);
    }
}
