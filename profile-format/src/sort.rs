//! Sorts stacks, which are too long and too many to compare whole.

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
