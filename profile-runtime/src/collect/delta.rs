//! What a subscription has gained between two snapshots.

use profiled_spec::Kind;
use rustc_hash::FxHashMap;

use super::rows::Rows;
use super::snapshot::Snapshot;

impl Snapshot {
    /// Its profiles less those of `earlier`, with no cut between them. Live memory that has shrunk
    /// comes out negative, as in Go.
    pub fn since(mut self, earlier: &Self) -> Self {
        for (kind, rows) in &mut self.kinds {
            if let Some(before) = earlier.rows(*kind) {
                rows.subtract(before, *kind == Kind::Mem);
            }
        }
        Self {
            began: earlier.began + earlier.elapsed,
            elapsed: self.elapsed - earlier.elapsed,
            lost: self.lost - earlier.lost,
            ..self
        }
    }
}

impl Rows {
    fn subtract(&mut self, earlier: &Self, may_shrink: bool) {
        let earlier_rows = earlier.rows.iter();
        let before: FxHashMap<_, _> = earlier_rows
            .map(|it| ((&it.stack, &it.detail), it.values))
            .collect();
        self.rows.retain_mut(|row| {
            let before = before
                .get(&(&row.stack, &row.detail))
                .copied()
                .unwrap_or_default();
            for (value, before) in row.values.iter_mut().zip(before) {
                *value -= before;
                *value = if may_shrink { *value } else { value.max(0.0) };
            }
            row.values != [0.0; 5]
        });
        self.samples = self.samples.saturating_sub(earlier.samples);
    }
}

#[cfg(test)]
mod tests {
    use crate::capture::event::Context;
    use crate::collect::kinds::heap::Heap;
    use crate::collect::{rows::Row, stack::Stack};

    #[test]
    fn a_stack_is_subtracted_whatever_the_sizes_of_its_blocks() {
        let names = ["grew", "same", "shrank", "new"];
        let [grew, same, shrank, new] = names.map(|it| Stack::named(&Context::default(), it));
        let mut heap = Heap::default();
        for (id, stack) in [(0, &grew), (1, &same), (2, &shrank)] {
            heap.allocated(id, stack, 1100, 1.0, true);
        }
        let earlier = heap.rows(false);
        heap.allocated(3, &grew, 1900, 1.0, true);
        heap.allocated(4, &new, 7, 1.0, true);
        heap.freed(2);

        let mut later = heap.rows(false);
        later.subtract(&earlier, true);
        let bytes = |it: &Row| (it.stack.head.root.unwrap(), it.values[1], it.values[3]);
        let expected = [
            ("grew", 1900.0, 1900.0),
            ("shrank", 0.0, -1100.0),
            ("new", 7.0, 7.0),
        ];
        assert_eq!(Vec::from_iter(later.rows.iter().map(bytes)), expected);
    }
}
