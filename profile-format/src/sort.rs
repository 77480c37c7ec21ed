//! One sort for every type. Each use of the standard library's is compiled anew, and is large.
//!
//! Equal items end in no particular order.

use std::cmp::Ordering;

/// The indices below `len`, in the order of `compare`.
pub fn indices(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut indices: Vec<usize> = (0..len).collect();
    indices.sort_unstable_by(|&a, &b| compare(a, b));
    indices
}

/// Puts `items` in the order of `compare`.
pub fn by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    let swaps = swaps(items.len(), &|a, b| compare(&items[a], &items[b]));
    for (at, &other) in swaps.iter().enumerate() {
        items.swap(at, other);
    }
}

/// The indices below `len`, in the order of their sequences. `words(index, n)` is the `n`th group of
/// four in one, with zeros past its end.
///
/// It reads each group once, where a comparison would fetch two whole sequences from memory.
pub(crate) fn sequences(len: usize, words: &dyn Fn(usize, usize) -> u128) -> Vec<usize> {
    let mut items: Vec<(u128, usize)> = (0..len).map(|index| (0, index)).collect();
    let mut tied = vec![(0..len, 0)];
    while let Some((range, n)) = tied.pop() {
        let (mut start, run) = (range.start, &mut items[range]);
        run.iter_mut().for_each(|it| it.0 = words(it.1, n));
        run.sort_unstable_by_key(|it| it.0);
        for same in run.chunk_by(|a, b| a.0 == b.0) {
            if same.len() > 1 && same[0].0 != 0 {
                tied.push((start..start + same.len(), n + 1));
            }
            start += same.len();
        }
    }
    items.into_iter().map(|it| it.1).collect()
}

/// For each place in turn, the place to swap it with. Empty if all are in order.
fn swaps(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    if (1..len).all(|at| compare(at - 1, at).is_le()) {
        return Vec::new();
    }
    let mut swaps = indices(len, compare);
    for at in 0..len {
        // An item from an earlier place has been swapped away, perhaps more than once.
        while swaps[at] < at {
            swaps[at] = swaps[swaps[at]];
        }
    }
    swaps
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_agrees_with_the_standard_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for len in 0..200 {
            let mut items: Vec<u8> = (0..len).map(|_| random.u8(..50)).collect();
            let mut expected = items.clone();
            expected.sort_unstable();
            super::by(&mut items, u8::cmp);
            assert_eq!(items, expected);
        }
    }
}
