//! The `time` table: calls, latency and allocations of each mark.

use crate::json::{Object, Table};
use crate::{table, units};

/// One row of the `time` table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MarkStats {
    /// The mark's name, such as `app::Parser::parse`.
    pub name: String,
    /// How often it was entered. Always exact.
    pub calls: u64,
    /// Outermost calls that had not ended. The other figures hold what they had used so far.
    pub unfinished: u64,
    /// Elapsed time; a recursive call counts once.
    pub total_ns: u64,
    /// The part of `total_ns` spent running: less than it only for futures.
    pub busy_ns: u64,
    /// The mean duration of a call.
    pub mean_ns: u64,
    /// The median duration.
    pub p50_ns: u64,
    /// The 95th percentile.
    pub p95_ns: u64,
    /// The 99th percentile.
    pub p99_ns: u64,
    /// The longest call.
    pub max_ns: u64,
    /// Allocations made during calls.
    pub allocs: u64,
    /// Their size in all.
    pub alloc_bytes: u64,
    /// Whether only a sample of the calls was timed.
    pub estimated: bool,
}

/// The table as aligned lines of text, in the order given. `~` opens an estimate.
///
/// The `unfinished` column is left out unless some call is, `busy` unless some mark is a future,
/// and the columns of allocations unless some mark made one.
pub fn text(marks: &[MarkStats]) -> String {
    let open = marks.iter().any(|mark| mark.unfinished != 0);
    let busy = marks.iter().any(|mark| mark.busy_ns != mark.total_ns);
    let allocates = marks.iter().any(|mark| mark.allocs != 0);
    let shown = [
        true, open, true, busy, true, true, true, true, true, allocates, allocates, true,
    ];
    let row = |cells: [&str; 12]| -> Vec<String> {
        let cells = cells.iter().zip(&shown).filter(|it| *it.1);
        cells.map(|it| it.0.to_string()).collect()
    };
    let heading = [
        "calls",
        "unfinished",
        "total",
        "busy",
        "mean",
        "p50",
        "p95",
        "p99",
        "max",
        "allocs",
        "bytes",
        "mark",
    ];
    let mut rows = vec![row(heading)];
    for mark in marks {
        let time = |ns| {
            format!(
                "{}{}",
                if mark.estimated { "~" } else { "" },
                units::duration(ns)
            )
        };
        rows.push(row([
            &units::count(mark.calls),
            &units::count(mark.unfinished),
            &time(mark.total_ns),
            &time(mark.busy_ns),
            &time(mark.mean_ns),
            &time(mark.p50_ns),
            &time(mark.p95_ns),
            &time(mark.p99_ns),
            &time(mark.max_ns),
            &units::count(mark.allocs),
            &units::bytes(mark.alloc_bytes),
            &mark.name,
        ]));
    }
    table::align(&rows)
}

/// The table as `{"marks": [...]}`, a mark to a line.
pub fn json(marks: &[MarkStats]) -> String {
    json_table(marks).lines()
}

pub(crate) fn json_table(marks: &[MarkStats]) -> Table {
    let row = |mark: &MarkStats| {
        Object(vec![
            ("name", mark.name.as_str().into()),
            ("calls", mark.calls.into()),
            ("unfinished", mark.unfinished.into()),
            ("total_ns", mark.total_ns.into()),
            ("busy_ns", mark.busy_ns.into()),
            ("mean_ns", mark.mean_ns.into()),
            ("p50_ns", mark.p50_ns.into()),
            ("p95_ns", mark.p95_ns.into()),
            ("p99_ns", mark.p99_ns.into()),
            ("max_ns", mark.max_ns.into()),
            ("allocs", mark.allocs.into()),
            ("alloc_bytes", mark.alloc_bytes.into()),
            ("estimated", mark.estimated.into()),
        ])
    };
    Table {
        heading: Object(Vec::new()),
        key: "marks",
        rows: marks.iter().map(row).collect(),
    }
}
