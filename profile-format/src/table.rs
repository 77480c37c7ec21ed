//! Lines up columns of text.

use std::fmt::Write;

use crate::escape;

/// Each row as a line: figures aligned right, then the last cell, a name, as terminal-safe text.
pub fn align(rows: &[Vec<String>]) -> String {
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().max(*width);
        }
    }
    let mut out = String::new();
    for (name, figures) in rows.iter().filter_map(|row| row.split_last()) {
        for (cell, &width) in figures.iter().zip(&widths) {
            let _ = write!(out, "{cell:>width$}  ");
        }
        out.push_str(&escape::terminal(name));
        out.push('\n');
    }
    out
}
