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
    use super::Rows;
    use crate::capture::event::Context;
    use crate::collect::rows::{Detail, Row};
    use crate::collect::stack::Stack;

    /// Each stack's allocated and live bytes.
    fn rows(rows: &[(&'static str, f64, f64)]) -> Rows {
        let row = |&(name, allocated, live)| Row {
            stack: Stack::named(&Context::default(), name),
            detail: Detail::Size(8),
            values: [0.0, allocated, 0.0, live, 0.0],
        };
        Rows {
            rows: rows.iter().map(row).collect(),
            samples: 0,
        }
    }

    #[test]
    fn what_has_not_changed_is_left_out_and_live_bytes_may_fall() {
        let earlier = rows(&[("grew", 8.0, 8.0), ("same", 8.0, 8.0), ("shrank", 8.0, 8.0)]);
        let mut later = rows(&[
            ("grew", 24.0, 24.0),
            ("same", 8.0, 8.0),
            ("shrank", 8.0, 0.0),
            ("new", 8.0, 8.0),
        ]);
        later.subtract(&earlier, true);
        let bytes = |it: &Row| (it.stack.head.root.unwrap(), it.values[1], it.values[3]);
        let expected = [
            ("grew", 16.0, 16.0),
            ("shrank", 0.0, -8.0),
            ("new", 8.0, 8.0),
        ];
        assert_eq!(Vec::from_iter(later.rows.iter().map(bytes)), expected);
    }
}
