//! Finds the boxes of a flame graph.
//!
//! Samples are split by their frame at each depth in turn, and a group too narrow to see is split
//! no further, so the whole call tree is never built.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::Profile;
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
    /// The sum of each of the two columns.
    pub sums: [i64; 2],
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

/// A sample, and how far from its root the splitting has come.
struct Cursor<'a> {
    /// The locations still to come, leaf first.
    locations: &'a [u32],
    /// The names still to come at the current location, innermost first.
    inlined: &'a [u32],
    name: Option<u32>,
    values: [i64; 2],
}

impl<'a> Cursor<'a> {
    fn descend(&mut self, frames: &'a Frames) {
        if let ([], [inner @ .., outermost]) = (self.inlined, self.locations) {
            (self.inlined, self.locations) = (frames.at(*outermost), inner);
        }
        self.name = self.inlined.split_off_last().copied();
    }
}

/// Boxes as wide as the sizes of one or two sample types together.
pub(super) fn spans(
    profile: &Profile,
    frames: &Frames,
    index: usize,
    base: Option<usize>,
) -> Layout {
    let cursors = profile.samples.iter().map(|sample| Cursor {
        locations: sample.stack,
        inlined: &[],
        name: None,
        values: [
            sample.values[index],
            base.map_or(0, |base| sample.values[base]),
        ],
    });
    let mut cursors: Vec<Cursor<'_>> = cursors.filter(|cursor| cursor.values != [0, 0]).collect();
    let (sums, whole) = sum(&cursors);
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
        group.iter_mut().for_each(|cursor| cursor.descend(frames));
        group.sort_unstable_by_key(|cursor| cursor.name);
        for run in group.chunk_by(|a, b| a.name == b.name) {
            end += run.len();
            let (sums, weight) = sum(run);
            let (name, width) = (run[0].name, weight / whole);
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

fn sum(cursors: &[Cursor<'_>]) -> ([i64; 2], f64) {
    cursors.iter().fold(
        ([0, 0], 0.0),
        |([a, b], weight), &Cursor { values: [x, y], .. }| {
            (
                [a.saturating_add(x), b.saturating_add(y)],
                weight + (x as f64).abs() + (y as f64).abs(),
            )
        },
    )
}
