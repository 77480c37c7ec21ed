//! Finds the boxes of a flame graph.
//!
//! Samples are split by their frame at each depth in turn, and a group too narrow to see is split
//! no further, so the whole call tree is never built.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::cursor::Cursor;
use crate::Role;
use crate::frames::Frames;

/// The share of the whole below which a box is left out.
const MIN_WIDTH: f64 = 1e-4;
/// The size of file at which the narrowest boxes are left out too. No browser opens a larger one.
const MAX_BYTES: usize = 32 << 20;
/// What a box takes in the file beside its name, which it has twice.
const BOX_BYTES: usize = 200;

/// One box. `start` and `width` are shares of the whole.
pub(super) struct Span {
    /// An index into the names, or `None` for the root.
    pub name: Option<u32>,
    pub depth: usize,
    pub start: f64,
    pub width: f64,
    pub sums: Sums,
}

/// What the samples of a box add up to.
#[derive(Clone, Copy, Default)]
pub(super) struct Sums {
    pub value: i64,
    pub base: i64,
    /// The sizes of both, whatever their signs.
    pub weight: f64,
}

/// The boxes, callers before callees.
pub(super) struct Layout {
    pub spans: Vec<Span>,
    /// The width of the widest box that there was no room for.
    pub cut_at: Option<f64>,
}

/// A box whose samples are still to be split. The widest comes first.
struct Pending {
    span: Span,
    cursors: Range<usize>,
}

impl Ord for Pending {
    fn cmp(&self, other: &Self) -> Ordering {
        let widths = self.span.width.total_cmp(&other.span.width);
        widths.then(self.cursors.start.cmp(&other.cursors.start))
    }
}

impl PartialOrd for Pending {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Pending {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Pending {}

/// Boxes as wide as the weights of their samples. With `roles`, frames are folded by them.
pub(super) fn spans<'a>(
    mut cursors: Vec<Cursor<'a>>,
    frames: &'a Frames,
    roles: Option<&[Role]>,
) -> Layout {
    let sums = sum(&cursors);
    let whole = sums.weight;
    let root = Span {
        name: None,
        depth: 0,
        start: 0.0,
        width: 1.0,
        sums,
    };
    let mut pending = BinaryHeap::from([Pending {
        span: root,
        cursors: 0..cursors.len(),
    }]);
    let mut spans = Vec::new();
    let mut bytes = 0;
    while let Some(Pending {
        span: parent,
        cursors: range,
    }) = pending.pop()
    {
        bytes += BOX_BYTES
            + 2 * parent
                .name
                .map_or(0, |name| frames.names[name as usize].len());
        if bytes > MAX_BYTES {
            return Layout {
                spans,
                cut_at: Some(parent.width),
            };
        }
        let mut children = Vec::new();
        let mut end = range.start;
        let group = &mut cursors[range];
        group
            .iter_mut()
            .for_each(|cursor| cursor.descend(frames, roles));
        group.sort_unstable_by_key(|cursor| cursor.name);
        for run in group.chunk_by(|a, b| a.name == b.name) {
            end += run.len();
            let sums = sum(run);
            let (name, width) = (run[0].name, sums.weight / whole);
            if name.is_some() && width >= MIN_WIDTH {
                let span = Span {
                    name,
                    depth: parent.depth + 1,
                    start: 0.0,
                    width,
                    sums,
                };
                let cursors = end - run.len()..end;
                children.push(Pending { span, cursors });
            }
        }
        children.sort_by(|a, b| b.span.width.total_cmp(&a.span.width));
        let mut start = parent.start;
        for Pending { span: child, .. } in &mut children {
            child.start = start;
            start += child.width;
        }
        pending.extend(children);
        spans.push(parent);
    }
    Layout {
        spans,
        cut_at: None,
    }
}

fn sum(cursors: &[Cursor<'_>]) -> Sums {
    cursors.iter().fold(Sums::default(), |sums, cursor| Sums {
        value: sums.value.saturating_add(cursor.value),
        base: sums.base.saturating_add(cursor.base),
        weight: sums.weight + (cursor.value as f64).abs() + (cursor.base as f64).abs(),
    })
}
