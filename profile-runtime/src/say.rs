//! The one place that writes to stderr. Nothing here panics, and a closed stderr harms nobody.

use std::fmt::{self, Write as _};
use std::io::Write as _;

/// Prints `profiled: MESSAGE` as one line.
pub(crate) fn warn(message: fmt::Arguments<'_>) {
    text(&line(message));
}

/// Prints text that is already laid out, and safe for a terminal.
pub(crate) fn text(text: &str) {
    #[cfg(recording)]
    let mut out = crate::capture::files::Stderr;
    #[cfg(not(recording))]
    let mut out = std::io::stderr();
    let _ = out.write_all(text.as_bytes());
}

fn line(message: fmt::Arguments<'_>) -> String {
    let mut raw = String::new();
    let _ = raw.write_fmt(message);
    format!("profiled: {}\n", printable(&raw))
}

/// Spells out control characters, so that a name or a path can't steer the terminal.
pub(crate) fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    out
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_message_stays_one_line_of_text() {
        let line = super::line(format_args!("can't write {}", "a\x1b[2J\nb é"));
        assert_eq!(line, "profiled: can't write a\\u{1b}[2J\\nb é\n");
    }
}
