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
