//! "Did you mean ...?"

/// The name that `word` is most likely a misspelling of, if any is close.
#[must_use]
pub fn nearest<'a>(word: &str, names: &[&'a str]) -> Option<&'a str> {
    let word = word.to_ascii_lowercase();
    let limit = word.len().max(3) / 3;
    let scored = names.iter().filter_map(|&name| {
        let gap = word.len().abs_diff(name.len());
        let edits = (gap <= limit).then(|| strsim::osa_distance(&word, name))?;
        (edits <= limit).then_some(((edits, gap), name))
    });
    let best = scored.min_by_key(|&(score, _)| score).map(|(_, name)| name);
    let extends =
        |name: &&str| word.len() > 2 && (name.starts_with(&word) || word.starts_with(name));
    best.or_else(|| names.iter().copied().find(extends))
}
