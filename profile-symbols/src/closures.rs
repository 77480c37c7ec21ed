//! Tells apart the inlined closures and async blocks of one module.
//!
//! Line tables number them within their function without naming it, so that nearly every one is
//! `app::{closure#0}`.

use crate::Frame;

/// A closure is taken to belong to a caller that is in its file, and within this many lines.
const NEARBY: u32 = 20;

/// Names each such frame after the function that holds it, or failing that after its line.
pub(crate) fn tell_apart(frames: &mut [Frame]) {
    for at in (0..frames.len()).rev() {
        let (inner, callers) = frames.split_at_mut(at + 1);
        let frame = &mut inner[at];
        let bare = frame.name.rsplit("::").next().unwrap_or("");
        if !frame.mangled.is_empty() || frame.line == 0 || !bare.starts_with('{') {
            continue;
        }
        let distance = |caller: &&Frame| caller.line.abs_diff(frame.line);
        // A future is polled by whatever awaits it, which says nothing of where it was written.
        let holder = callers
            .iter()
            .filter(|it| bare.starts_with("{closure") && it.file == frame.file)
            .min_by_key(distance)
            .filter(|it| distance(it) <= NEARBY);
        frame.name = match holder {
            Some(holder) => format!("{}::{bare}", holder.name),
            None => format!("{}@{}", frame.name, frame.line),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn leaf_name(stack: &[(&str, &str, u32)]) -> String {
        let frame = |&(name, file, line): &(&str, &str, u32)| Frame {
            name: name.into(),
            file: file.into(),
            line,
            ..Frame::default()
        };
        let mut frames = Vec::from_iter(stack.iter().map(frame));
        tell_apart(&mut frames);
        frames.remove(0).name
    }

    #[test]
    fn a_closure_belongs_to_the_nearest_caller_in_its_file() {
        let stack = [
            ("app::{closure#0}", "main.rs", 31),
            ("core::iter::map", "map.rs", 31),
            ("app::retry", "main.rs", 15),
            ("app::tokenize", "main.rs", 33),
        ];
        assert_eq!(leaf_name(&stack), "app::tokenize::{closure#0}");
        assert_eq!(leaf_name(&stack[..2]), "app::{closure#0}@31");
    }

    #[test]
    fn a_future_is_not_named_after_what_awaits_it() {
        let stack = [
            ("app::{async_fn#0}", "main.rs", 8),
            ("app::run", "main.rs", 12),
        ];
        assert_eq!(leaf_name(&stack), "app::{async_fn#0}@8");
    }
}
