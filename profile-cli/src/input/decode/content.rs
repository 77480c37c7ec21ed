//! Tells from a file's first bytes what it holds.

use profiled_format::signature::{self, Written};

use super::{folded, wire};

/// What a file holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Pprof,
    Folded,
    /// A page, graph or table that was made from profiles, and can be made again.
    View(&'static str),
    /// Something that people mistake for a profile, and what to do in its place.
    Other(&'static str, &'static str),
    UnknownText,
    UnknownBinary,
}

const TRACE: Content = Content::Other("a trace", "open it at https://ui.perfetto.dev");
const EXECUTABLE: Content = Content::Other("an executable", "give a profile of it");
const ARCHIVE: Content = Content::Other("an archive", "unpack it first");
const GO_TEXT: Content = Content::Other("a profile as text", "fetch it without `debug=`");
const PERF_TEXT: Content = Content::Other(
    "the output of `perf script`",
    "fold it first, with `inferno-collapse-perf`",
);
const PERF_DATA: Content = Content::Other(
    "a perf.data file",
    "fold it first, with `perf script | inferno-collapse-perf`",
);
const MARKS: Content = Content::Other("a table of marks", "give a .pprof file of the same run");
const MEMSTATS: Content = Content::Other("a memstats log", "give a .pprof file of the same run");

const PREFIXES: &[(&[u8], Content)] = &[
    (b"PERFILE2", PERF_DATA),
    (b"\x7fELF", EXECUTABLE),
    (b"\xcf\xfa\xed\xfe", EXECUTABLE),
    (b"MZ\x90\0", EXECUTABLE),
    (b"PK\x03\x04", ARCHIVE),
    (b"\x28\xb5\x2f\xfd", ARCHIVE),
    (b"\xfd7zXZ", ARCHIVE),
    (b"BZh91AY", ARCHIVE),
    (b"heap profile: ", GO_TEXT),
    (b"goroutine profile: ", GO_TEXT),
    (b"--- mutex:", GO_TEXT),
    (b"--- contention:", GO_TEXT),
    (b"{\"sample_type\":", Content::View("a table of functions")),
];

/// What to look for anywhere in other tools' text.
const PHRASES: &[(&str, Content)] = &[
    ("\"traceEvents\"", TRACE),
    ("\"ph\":", TRACE),
    (": \n\t  ", PERF_TEXT),
    (": \n\tffff", PERF_TEXT),
];

impl Content {
    /// `head` is the start of a file, after gunzipping.
    pub fn of(head: &[u8]) -> Self {
        if let Some((_, content)) = PREFIXES.iter().find(|it| head.starts_with(it.0)) {
            return *content;
        }
        // A protobuf message opens with small field numbers and lengths, which no text has.
        let is_utf16 = head.starts_with(b"\xff\xfe") || head.starts_with(b"\xfe\xff");
        if !is_utf16 && head.iter().any(|byte| matches!(byte, 0x00 | 0x08 | 0x12)) {
            return Self::of_binary(head);
        }
        if folded::starts_with_stacks(head) {
            return Content::Folded;
        }
        match signature::recognize(head) {
            Some(Written::Report) => Content::View("an HTML report"),
            Some(Written::FlameGraph) => Content::View("a flame graph"),
            Some(Written::Text) => Content::View("a table of functions or threads"),
            Some(Written::Trace) => TRACE,
            Some(Written::Marks) => MARKS,
            Some(Written::Memstats) => MEMSTATS,
            Some(Written::Pprof) | None => {
                let text = String::from_utf8_lossy(head);
                let found = PHRASES.iter().find(|(phrase, _)| text.contains(phrase));
                found.map_or(Content::UnknownText, |(_, content)| *content)
            }
        }
    }

    /// Field 1 is a sample type in pprof, whose own fields end at 2, and a packet in a trace.
    fn of_binary(head: &[u8]) -> Self {
        match wire::first_field(head) {
            Some((1, inner)) if wire::field_numbers(inner).any(|field| field > 3) => TRACE,
            Some((1..=15, _)) => Content::Pprof,
            _ => Content::UnknownBinary,
        }
    }

    /// What to call it in a message.
    pub fn name(self) -> &'static str {
        match self {
            Content::Pprof => "a pprof profile",
            Content::Folded => "folded stacks",
            Content::View(name) | Content::Other(name, _) => name,
            Content::UnknownText | Content::UnknownBinary => "something else",
        }
    }
}
