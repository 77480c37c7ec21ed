//! The syntax: text to items, and items back to text. Nothing here knows what an item means.

use std::fmt;

use crate::{Kind, without_credentials};

/// The longest text of an item that a message repeats, in characters.
const SHOWN: usize = 80;

/// `name`, `name:value` or `name=value`.
#[derive(Clone)]
pub(crate) struct Item {
    /// In lower case, but for the key of a tag.
    pub name: String,
    pub value: Option<String>,
    /// Where it starts in the spec's text.
    pub offset: usize,
    /// Why it can't be used, whatever it names.
    pub flaw: Option<&'static str>,
}

impl Item {
    pub fn new(name: &str, value: Option<String>) -> Self {
        let (word, key) = name.split_at(name.find('.').unwrap_or(name.len()));
        Self {
            name: word.to_ascii_lowercase() + key,
            value,
            offset: 0,
            flaw: None,
        }
    }

    pub fn names_kinds(&self) -> bool {
        self.name == "all" || Kind::from_name(&self.name).is_some()
    }

    /// The item as a message shows it: short, and with nothing that could be part of a password.
    pub fn shown(&self) -> String {
        if self.name == "push" {
            return "`push`".into();
        }
        let mut text = self.to_string();
        if let (true, Some(at)) = (self.name.contains('@'), text.rfind('@')) {
            text.replace_range(..at, "***");
        }
        match text.char_indices().nth(SHOWN) {
            Some((end, _)) => format!("`{}...`", &text[..end]),
            None => format!("`{text}`"),
        }
    }

    fn parse(text: &str, offset: usize) -> Self {
        let (name, value) = match text.split_once([':', '=']) {
            Some((name, value)) => (name, Some(unquote(value))),
            None => (text, None),
        };
        Self {
            offset,
            flaw: (text.matches('"').count() % 2 == 1).then_some("a double quote is never closed"),
            ..Self::new(name.trim(), value)
        }
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        let Some(value) = &self.value else {
            return Ok(());
        };
        let joint = if self.names_kinds() { ':' } else { '=' };
        write!(f, "{joint}{}", quote(&without_credentials(value)))
    }
}

/// The items of each recording. Empty items and recordings are left out.
pub(crate) fn split(spec: &str) -> Vec<Vec<Item>> {
    let mut recordings = Vec::new();
    let mut items = Vec::new();
    let (mut start, mut quoted) = (0, false);
    for (at, byte) in spec.bytes().chain([b';']).enumerate() {
        quoted ^= byte == b'"';
        if !matches!(byte, b',' | b';') || (quoted && at < spec.len()) {
            continue;
        }
        let text = spec[start..at].trim_start();
        if !text.is_empty() {
            items.push(Item::parse(text, at - text.len()));
        }
        if byte == b';' && !items.is_empty() {
            recordings.push(std::mem::take(&mut items));
        }
        start = at + 1;
    }
    recordings
}

/// `value` as it must be written in a spec to be read back unchanged.
#[must_use]
pub fn quote(value: &str) -> String {
    if value.contains([',', ';', '"']) || value.trim() != value {
        format!("\"{}\"", value.replace('"', "\"\""))
    } else {
        value.into()
    }
}

/// Drops the quotes. Between them, `""` is one quote: a backslash would clash with Windows paths.
fn unquote(text: &str) -> String {
    let mut value = String::new();
    let (mut quoted, mut just_closed) = (false, false);
    for c in text.trim().chars() {
        if c != '"' || just_closed {
            value.push(c);
        }
        just_closed = c == '"' && quoted;
        quoted ^= c == '"';
    }
    value
}
