//! Reads folded stacks: a line such as `root;caller;leaf 12` for each stack.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use profiled_format::{Builder, Profile};
use rustc_hash::FxHashMap;

use super::{BUFFER, MAX_ENTRIES, MAX_RECORD, MAX_SAMPLES, check_count, invalid};

pub fn read(reader: impl Read) -> io::Result<Profile> {
    let mut text = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(reader);
    let mut stacks = Stacks::new();
    let mut buffer = Vec::new();
    loop {
        let searched = buffer.len();
        if text.by_ref().take(BUFFER as u64).read_to_end(&mut buffer)? == 0 {
            break;
        }
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', &buffer[searched..]).map(|at| searched + at) {
            // The line feed of a CRLF ends no further line, though it may open the next read.
            if !(stacks.after_return && start == end && buffer[end] == b'\n') {
                stacks.line(&buffer[start..end])?;
            }
            stacks.after_return = buffer[end] == b'\r';
            start = end + 1;
        }
        buffer.drain(..start);
        check_count(buffer.len(), MAX_RECORD, "bytes in a line")?;
    }
    stacks.line(&buffer)?;
    stacks.finish()
}

struct Stacks {
    builder: Builder,
    locations: FxHashMap<Box<[u8]>, u32>,
    line_number: usize,
    after_return: bool,
    samples: usize,
    /// How many stacks have a second number before their count.
    paired: usize,
    /// The last stack's text, and for each frame from the root its location and where it ends.
    /// Neighbouring lines mostly share their start, which then needs no look-ups.
    previous: Vec<u8>,
    path: Vec<(u32, usize)>,
    leaf_first: Vec<u32>,
}

impl Stacks {
    fn new() -> Self {
        Stacks {
            builder: Builder::new(&[("samples", "count")]),
            locations: FxHashMap::default(),
            line_number: 0,
            after_return: false,
            samples: 0,
            paired: 0,
            previous: Vec::new(),
            path: Vec::new(),
            leaf_first: Vec::new(),
        }
    }

    fn line(&mut self, line: &[u8]) -> io::Result<()> {
        self.line_number += 1;
        let line = line.trim_ascii();
        if line.is_empty() || line == b"#" || line.starts_with(b"# ") {
            return Ok(());
        }
        let (stack, count) = split_count(line).ok_or_else(|| self.complaint(line))?;
        self.samples += 1;
        self.paired += usize::from(split_count(stack).is_some());
        self.follow(stack);
        self.leaf_first.clear();
        self.leaf_first
            .extend(self.path.iter().rev().map(|&(location, _)| location));
        self.builder
            .sample(&self.leaf_first, &[count], Builder::NO_LABELS);
        check_count(self.samples, MAX_SAMPLES, "stacks")?;
        check_count(self.locations.len(), MAX_ENTRIES, "names")
    }

    /// Makes `path` that of `stack`.
    fn follow(&mut self, stack: &[u8]) {
        let shared = shared_length(stack, &self.previous);
        self.path
            .truncate(self.path.partition_point(|&(_, end)| end < shared));
        let from = self.path.last().map_or(0, |&(_, end)| end + 1);
        let mut start = from;
        for end in memchr::memchr_iter(b';', &stack[from..])
            .map(|at| from + at)
            .chain([stack.len()])
        {
            let name = stack[start..end].trim_ascii();
            start = end + 1;
            if name.is_empty() {
                continue;
            }
            let location = self.locations.get(name).copied().unwrap_or_else(|| {
                let location = self.builder.named_location(&String::from_utf8_lossy(name));
                self.locations.insert(name.into(), location);
                location
            });
            self.path.push((location, end));
        }
        self.previous.truncate(shared);
        self.previous.extend_from_slice(&stack[shared..]);
    }

    fn complaint(&self, line: &[u8]) -> io::Error {
        let end = String::from_utf8_lossy(&line[line.len().saturating_sub(30)..]);
        let opening = if self.samples == 0 {
            "it is neither pprof nor folded stacks: "
        } else {
            ""
        };
        let number = self.line_number;
        invalid(format!(
            "{opening}line {number} ends in `{end}`, not in a whole count as `main;work 12` does"
        ))
    }

    fn finish(self) -> io::Result<Profile> {
        match self.samples {
            0 => Err(invalid("it holds no stacks")),
            2.. if self.paired == self.samples => Err(invalid(
                "every line ends in two numbers; to compare runs, give `profiled diff` a file of each",
            )),
            _ => Ok(self.builder.finish()),
        }
    }
}

/// A line's stack, and the count after its last space. Some tools write `12` as `12.0`.
fn split_count(line: &[u8]) -> Option<(&[u8], i64)> {
    let is_numeric = |byte: &u8| byte.is_ascii_digit() || b"+-.".contains(byte);
    let space = line
        .iter()
        .rposition(|byte| !is_numeric(byte))
        .filter(|&at| line[at].is_ascii_whitespace())?;
    let number = str::from_utf8(&line[space + 1..]).ok()?;
    // Three zeros could follow a separator of thousands.
    let whole = number
        .split_once('.')
        .filter(|(_, zeros)| zeros.len() != 3 && zeros.bytes().all(|byte| byte == b'0'));
    Some((
        line[..space].trim_ascii_end(),
        whole.map_or(number, |(whole, _)| whole).parse().ok()?,
    ))
}

fn shared_length(a: &[u8], b: &[u8]) -> usize {
    let blocks = a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0);
    let start = 16 * blocks.take_while(|(a, b)| a == b).count();
    start
        + a[start..]
            .iter()
            .zip(&b[start..])
            .take_while(|(a, b)| a == b)
            .count()
}
