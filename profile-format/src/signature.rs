//! Recognizes the files that a recording writes, so that no other file is replaced or deleted.

use std::io::Read;

use flate2::read::GzDecoder;

/// How much of a file's start [`recognize`] and [`is_folded`] want to see.
pub const HEAD_BYTES: u64 = 16 << 10;

/// The first sample type of a pprof profile, whose name and unit are strings 1 and 2.
const PPROF_START: [u8; 6] = [0x0a, 4, 0x08, 1, 0x10, 2];

/// The tag of a track's description, which the first packet of a Perfetto trace holds.
const PERFETTO_TRACK: [u8; 2] = [0xe2, 0x03];

/// What a recording writes, folded stacks aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    /// A gzipped pprof profile.
    Pprof,
    /// The HTML page.
    Report,
    /// An SVG file.
    FlameGraph,
    /// A profile's top functions, or its threads.
    Text,
    /// A timeline, in either syntax.
    Trace,
    /// The `time` table, as text or JSON.
    Marks,
    /// Lines of memory totals.
    Memstats,
}

/// How each text format starts and what follows soon after, both without white space.
const TEXT_FORMATS: [(&str, &str, Written); 5] = [
    ("<!doctypehtml>", "·profile</title>", Written::Report),
    ("<svg", "<textid=\"legend\"", Written::FlameGraph),
    ("[{\"pid\":", "\"process_name\"", Written::Trace),
    ("{\"marks\":[", "", Written::Marks),
    ("{\"time\":", "\"live_bytes\":", Written::Memstats),
];

/// Which of a recording's files `head` is the start of, if any.
pub fn recognize(head: &[u8]) -> Option<Written> {
    if head.starts_with(&[0x1f, 0x8b]) {
        let mut start = [0; PPROF_START.len()];
        GzDecoder::new(head).read_exact(&mut start).ok()?;
        return (start == PPROF_START).then_some(Written::Pprof);
    }
    let text = String::from_utf8_lossy(head);
    if head.starts_with(&[0x0a]) && head.windows(2).take(16).any(|it| it == PERFETTO_TRACK) {
        Some(Written::Trace)
    } else if is_table_of_marks(&text) {
        Some(Written::Marks)
    } else if is_profile_as_text(&text) {
        Some(Written::Text)
    } else {
        let dense: String = text.split_whitespace().collect();
        let mut formats = TEXT_FORMATS.into_iter();
        formats.find_map(|(start, later, written)| {
            (dense.starts_with(start) && dense.contains(later)).then_some(written)
        })
    }
}

/// Whether `head` could be the start of folded stacks. So could much other text.
pub fn is_folded(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(head);
    let has_count = |line: &str| {
        line.rsplit_once(' ')
            .is_some_and(|it| it.1.parse::<i64>().is_ok())
    };
    match text.rsplit_once('\n') {
        Some((whole_lines, _)) => whole_lines.lines().all(has_count),
        None => head.is_empty() || head.len() as u64 == HEAD_BYTES && text.contains(';'),
    }
}

fn is_table_of_marks(text: &str) -> bool {
    let heading = text.lines().next().unwrap_or_default();
    heading.trim_start().starts_with("calls ")
        && heading.contains(" p50 ")
        && heading.ends_with(" mark")
}

/// A heading, an empty line, and then the top functions or the threads.
fn is_profile_as_text(text: &str) -> bool {
    let Some((heading, body)) = text.split_once("\n\n") else {
        return false;
    };
    let first_row = body.lines().next().unwrap_or_default();
    let lists_threads =
        heading.starts_with("threads: ") && (body.is_empty() || first_row.contains(" ×"));
    lists_threads || heading.contains(": ") && first_row.contains(" flat% ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lookalikes_are_not_ours() {
        let archive = crate::gzip::compress(b"notes.txt\0\0\0", 1);
        for head in [
            &archive[..],
            b"",
            b"\n[package]\nname = \"app\"\n",
            b"<!doctype html><title>Report for 2023</title>",
            b"<svg xmlns=\"http://www.w3.org/2000/svg\"/>",
            b"{\"time\": 5, \"message\": \"started\"}\n",
            b"[{\"pid\": 5, \"command\": \"sh\"}]",
            b"todo: call\n\n",
        ] {
            assert_eq!(recognize(head), None, "{}", String::from_utf8_lossy(head));
        }
        assert!(is_folded(b"main;run 5\nmain;pa") && !is_folded(b"main;run 5\nnotes\n"));
    }
}
