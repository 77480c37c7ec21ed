//! Lays the summary out: plain text for a log, with weight and bars on a terminal.

use profiled_format::units;

use profiled_format::escape;

const BOLD: &str = "1";
const DIM: &str = "2";
const CYAN: &str = "36";
const BAR_CELLS: usize = 10;

pub(super) struct Page {
    text: String,
    styled: bool,
    /// Whether this section has had a table.
    follows_table: bool,
}

/// One line of a table: figures, and the name that they belong to.
pub(super) struct Row {
    pub cells: Vec<String>,
    /// Its part of the whole, from 0 to 1.
    pub share: f64,
    pub name: String,
}

impl Page {
    pub(super) fn new(styled: bool) -> Self {
        Self {
            text: String::new(),
            styled,
            follows_table: false,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// The whole text, under `title`.
    pub(super) fn under(self, title: &str) -> String {
        format!(
            "{} {}\n{}",
            self.paint(BOLD, "profiled:"),
            escape::terminal(title),
            self.text
        )
    }

    pub(super) fn gap(&mut self) {
        self.text.push('\n');
    }

    pub(super) fn heading(&mut self, topic: &str, totals: &str) {
        self.follows_table = false;
        self.text += &format!("\n{}  {totals}\n", self.paint(BOLD, topic));
    }

    pub(super) fn aside(&mut self, text: &str) {
        self.text += &format!("\n{}\n", self.paint(DIM, text));
    }

    pub(super) fn line(&mut self, text: &str, faint: bool) {
        let text = if faint {
            self.paint(DIM, text)
        } else {
            escape::terminal(text).into_owned()
        };
        self.text += &format!("  {text}\n");
    }

    /// `titles` has one for each cell, then one for the name.
    pub(super) fn table(&mut self, titles: &[&str], rows: &[Row]) {
        let Some((name_title, titles)) = titles.split_last().filter(|_| !rows.is_empty()) else {
            return;
        };
        let width = |column: usize| {
            let cells = rows.iter().map(|row| row.cells[column].chars().count());
            cells.fold(titles[column].len(), usize::max)
        };
        let aligned = |cells: &mut dyn Iterator<Item = &str>| -> String {
            cells
                .enumerate()
                .map(|(column, cell)| format!("{cell:>0$}  ", width(column)))
                .collect()
        };
        if std::mem::replace(&mut self.follows_table, true) {
            self.gap();
        }
        let header = aligned(&mut titles.iter().copied());
        self.line(&format!("{}{header}{name_title}", self.bar(0.0)), true);
        for row in rows {
            let figures = aligned(&mut row.cells.iter().map(String::as_str));
            let bar = self.paint(CYAN, &self.bar(row.share));
            self.text += &format!("  {bar}{figures}{}\n", escape::terminal(&row.name));
        }
    }

    pub(super) fn file(&mut self, path: &str, width: usize, advice: &str) {
        self.text += &format!("wrote {}", self.paint(BOLD, path));
        if !advice.is_empty() {
            let padding = " ".repeat(width - path.chars().count());
            self.text += &format!("{padding}   {}", self.paint(DIM, advice));
        }
        self.gap();
    }

    fn bar(&self, share: f64) -> String {
        if !self.styled {
            return String::new();
        }
        let eighths = (share.clamp(0.0, 1.0) * (BAR_CELLS * 8) as f64).round() as usize;
        let bar = "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
        format!("{bar:<BAR_CELLS$} ")
    }

    fn paint(&self, style: &str, text: &str) -> String {
        let text = escape::terminal(text).into_owned();
        if self.styled {
            format!("\x1b[{style}m{text}\x1b[0m")
        } else {
            text
        }
    }
}

/// `1 sample`, `1,024 samples`.
pub(super) fn plural(count: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        units::count(count),
        if count == 1 { "" } else { "s" }
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(styled: bool) -> String {
        let row = |cell: &str, share, name: &str| Row {
            cells: vec![cell.into()],
            share,
            name: name.into(),
        };
        let mut page = Page::new(styled);
        page.table(
            &["self", "function"],
            &[row("1.25 ms", 0.75, "parse"), row("8 µs", 0.25, "\x1b[2J")],
        );
        page.under("app")
    }

    #[test]
    fn a_log_gets_aligned_plain_text() {
        let expected =
            "profiled: app\n     self  function\n  1.25 ms  parse\n     8 µs  \\u{1b}[2J\n";
        assert_eq!(page(false), expected);
    }

    #[test]
    fn a_terminal_gets_bars_and_no_foreign_escapes() {
        let page = page(true);
        assert!(
            page.contains("███████▌   \x1b[0m1.25 ms  parse") && !page.contains("\x1b[2J"),
            "{page}"
        );
    }
}
