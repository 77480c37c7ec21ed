//! The syntax: text to items, and items back to text. Nothing here knows what an item means.

use std::fmt;

use crate::{Kind, option, without_credentials};

/// The longest text of an item that a message repeats, in characters.
const SHOWN: usize = 80;
const MAX_BYTES: usize = 16 << 10;

/// `name`, `name:value` or `name=value`.
#[derive(Clone)]
pub(crate) struct Item {
    /// In lower case, but for the key of a tag.
    pub name: String,
    pub value: Option<String>,
    /// Whether it was written with `=`, as an option is.
    pub assigned: bool,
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
            assigned: value.is_some(),
            value,
            offset: 0,
            flaw: None,
        }
    }

    pub fn names_kinds(&self) -> bool {
        self.name == "all" || Kind::from_name(&self.name).is_some()
    }

    /// The item as a message shows it: short, and without credentials.
    pub fn shown(&self) -> String {
        let text = self.to_string();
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
            assigned: text[name.len()..].starts_with('='),
            offset,
            flaw: (text.matches('"').count() % 2 == 1).then_some("a double quote is never closed"),
            ..Self::new(name.trim(), value)
        }
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A name with `@` is the end of a URL that a `,` in its password has cut.
        if let Some((_, host)) = self.name.rsplit_once('@') {
            return write!(f, "***@{host}");
        }
        f.write_str(&self.name)?;
        let Some(value) = &self.value else {
            return Ok(());
        };
        let joint = if self.names_kinds() || (!self.assigned && option::find(&self.name).is_none())
        {
            ':'
        } else {
            '='
        };
        let value = match value.rsplit_once('@') {
            Some((_, host)) if self.name == "push" && !value.contains("//") => {
                format!("***@{host}")
            }
            _ => without_credentials(value),
        };
        write!(f, "{joint}{}", quote(&value))
    }
}

/// The items of each recording. Empty items and recordings are left out.
pub(crate) fn split(spec: &str) -> Vec<Vec<Item>> {
    if spec.len() > MAX_BYTES {
        let flaw = Some("it is longer than 16 KiB; shorten it");
        return vec![vec![Item {
            flaw,
            ..Item::new("spec", None)
        }]];
    }
    let mut recordings = Vec::new();
    let mut items = Vec::new();
    let (mut start, mut quoted) = (0, false);
    for (at, byte) in spec.bytes().chain([b';']).enumerate() {
        quoted ^= byte == b'"';
        if !matches!(byte, b',' | b';') || (quoted && at < spec.len()) {
            continue;
        }
        let text = spec[start..at].trim_start();
        if at < spec.len() && cuts_a_password(text, &spec[at..]) {
            continue;
        }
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

/// Whether the separator after `item` is inside the `user:password@` of a URL. Ending the item
/// there would print the pieces of the password as unknown names.
fn cuts_a_password(item: &str, rest: &str) -> bool {
    let Some((_, authority)) = item.split_once("://") else {
        return false;
    };
    let password = authority.split_once(':').unwrap_or_default().1;
    let port = password
        .split('/')
        .next()
        .unwrap_or_default()
        .trim_end()
        .trim_end_matches('"');
    let is_whole = port.bytes().all(|it| it.is_ascii_digit()) || authority.contains(['@', '[']);
    !is_whole && rest.contains('@')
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
