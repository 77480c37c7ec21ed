//! "Did you mean ...?"

/// The name that `word` is most likely a misspelling of, if any is close.
#[must_use]
pub fn nearest<'a>(word: &str, names: &[&'a str]) -> Option<&'a str> {
    let word = word.to_ascii_lowercase();
    let limit = word.len().max(3) / 3;
    let (mut best, mut least) = (None, (limit + 1, 0));
    for name in names {
        let gap = word.len().abs_diff(name.len());
        if gap <= limit {
            let distance = (edits(word.as_bytes(), name.as_bytes()), gap);
            if distance < least {
                (best, least) = (Some(*name), distance);
            }
        }
    }
    let extends =
        |name: &&str| word.len() > 2 && (name.starts_with(&word) || word.starts_with(name));
    best.or_else(|| names.iter().copied().find(extends))
}

/// The fewest insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
fn edits(a: &[u8], b: &[u8]) -> usize {
    let width = b.len() + 1;
    let mut table = vec![0; (a.len() + 1) * width];
    for i in 0..=a.len() {
        for j in 0..width {
            let cell = i * width + j;
            if i == 0 || j == 0 {
                table[cell] = i + j;
                continue;
            }
            let replace = table[cell - width - 1] + usize::from(a[i - 1] != b[j - 1]);
            let mut least = replace
                .min(table[cell - width] + 1)
                .min(table[cell - 1] + 1);
            if i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1] {
                least = least.min(table[cell - 2 * width - 2] + 1);
            }
            table[cell] = least;
        }
    }
    table[table.len() - 1]
}
