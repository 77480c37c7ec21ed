//! Keeps users' text from being taken for anything else.

pub use profiled_spec::escape::terminal;

/// `text` for an HTML or XML element or quoted attribute, control characters spelled out.
pub fn markup(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in terminal(text).chars() {
        match character {
            '&' => safe.push_str("&amp;"),
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '"' => safe.push_str("&quot;"),
            '\'' => safe.push_str("&#39;"),
            _ => safe.push(character),
        }
    }
    safe
}
