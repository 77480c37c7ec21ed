//! Keeps users' text from being taken for anything else.

use std::borrow::Cow;

/// `text` with control characters spelled out, safe for a terminal and for one line of a file.
pub fn terminal(_text: &str) -> Cow<'_, str> {
    todo!()
}
/// Appends `text` as a JSON string, quotes included. It is safe inside `<script>` too.
pub fn json(_out: &mut String, _text: &str) {
    todo!()
}
/// `text` for an HTML or XML element or quoted attribute.
pub fn markup(_text: &str) -> String {
    todo!()
}
