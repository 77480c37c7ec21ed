//! Reads folded stacks: a line such as `root;caller;leaf 12` for each stack.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use profiled_format::{Builder, Profile};
use rustc_hash::FxHashMap;

use super::weights::{self, Spelling};
use super::{BUFFER, HEAD, MAX_DEPTH, MAX_ENTRIES, MAX_RECORD, MAX_SAMPLES, check_count, invalid};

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

/// Whether the whole lines of `head`, the start of a file, are all folded stacks.
pub fn starts_with_stacks(head: &[u8]) -> bool {
    let mut lines: Vec<&[u8]> = head.split(|byte| b"\n\r".contains(byte)).collect();
    if head.len() == HEAD as usize {
        lines.pop();
    }
    lines.retain(|line| !is_skipped(line.trim_ascii()));
    !lines.is_empty()
        && lines
            .iter()
            .all(|line| weights::split(line.trim_ascii()).is_some())
}

fn is_skipped(line: &[u8]) -> bool {
    line.is_empty() || line == b"#" || line.starts_with(b"# ")
}

#[derive(Clone, Copy)]
struct Frame {
    location: u32,
    /// Where it ends in its stack's text.
    end: usize,
}

struct Stacks {
    builder: Builder,
    locations: FxHashMap<Box<[u8]>, u32>,
    line_number: usize,
    after_return: bool,
    samples: usize,
    /// How many stacks have a second number before their count.
    paired: usize,
    /// The rows whose weights have a fraction, each with that fraction.
    fractions: Vec<(usize, f64)>,
    /// The complaint about the first weight such as `1.234`, and whether another settles its meaning.
    ambiguity: Option<io::Error>,
    has_decimals: bool,
    /// The start of the last stack's text, and that stack's frames from the root. Neighbouring lines
    /// mostly share their start, which then needs no look-ups.
    previous: Vec<u8>,
    path: Vec<Frame>,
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
            fractions: Vec::new(),
            ambiguity: None,
            has_decimals: false,
            previous: Vec::new(),
            path: Vec::new(),
            leaf_first: Vec::new(),
        }
    }

    fn line(&mut self, line: &[u8]) -> io::Result<()> {
        self.line_number += 1;
        let line = line.trim_ascii();
        if is_skipped(line) {
            return Ok(());
        }
        let (stack, weight) = weights::split(line)
            .ok_or_else(|| self.complaint(line, "not in a count as `main;work 12` does"))?;
        if weight.fraction != 0.0 {
            self.fractions.push((self.samples, weight.fraction));
        }
        self.samples += 1;
        self.paired += usize::from(weights::split(stack).is_some());
        self.has_decimals |= weight.spelling == Spelling::Decimal;
        if weight.spelling == Spelling::Ambiguous && self.ambiguity.is_none() {
            let problem =
                "whose point could separate thousands; remove it, or write a fourth decimal";
            self.ambiguity = Some(self.complaint(line, problem));
        }
        self.follow(stack)?;
        self.leaf_first.clear();
        self.leaf_first
            .extend(self.path.iter().rev().map(|frame| frame.location));
        self.builder
            .sample(&self.leaf_first, &[weight.whole], Builder::NO_LABELS);
        check_count(self.samples, MAX_SAMPLES, "stacks")?;
        check_count(self.locations.len(), MAX_ENTRIES, "names")
    }

    /// Makes `path` that of `stack`.
    fn follow(&mut self, stack: &[u8]) -> io::Result<()> {
        let shared = shared_length(stack, &self.previous);
        self.path
            .truncate(self.path.partition_point(|frame| frame.end < shared));
        let mut start = self.path.last().map_or(0, |frame| frame.end + 1);
        let mut reusable = stack.len();
        while start < stack.len() {
            let mut end = start + piece_length(&stack[start..]);
            let mut location = self.locations.get(stack[start..end].trim_ascii()).copied();
            if location.is_none() {
                end = start + name_length(&stack[start..]);
                let name = stack[start..end].trim_ascii();
                if open_brackets(name) > 0 {
                    // Where such a name ends depends on what follows, so it is not remembered.
                    reusable = reusable.min(start);
                    location = Some(self.builder.named_location(&String::from_utf8_lossy(name)));
                } else if !name.is_empty() {
                    location = Some(self.location(name));
                }
            }
            self.path
                .extend(location.map(|location| Frame { location, end }));
            check_count(self.path.len(), MAX_DEPTH, "frames in a stack")?;
            start = end + 1;
        }
        self.previous.truncate(shared);
        self.previous.extend_from_slice(&stack[shared..]);
        self.previous.truncate(reusable);
        Ok(())
    }

    fn location(&mut self, name: &[u8]) -> u32 {
        self.locations.get(name).copied().unwrap_or_else(|| {
            let location = self.builder.named_location(&String::from_utf8_lossy(name));
            self.locations.insert(name.into(), location);
            location
        })
    }

    fn complaint(&self, line: &[u8], problem: &str) -> io::Error {
        let end = String::from_utf8_lossy(&line[line.len().saturating_sub(30)..]);
        let opening = if self.samples == 0 {
            "it is neither pprof nor folded stacks: "
        } else {
            ""
        };
        let number = self.line_number;
        invalid(format!("{opening}line {number} ends in `{end}`, {problem}"))
    }

    fn finish(self) -> io::Result<Profile> {
        if let Some(ambiguity) = self.ambiguity.filter(|_| !self.has_decimals) {
            return Err(ambiguity);
        }
        if self.samples > 1 && self.paired == self.samples {
            return Err(invalid(
                "every line ends in two numbers; to compare runs, give `profiled diff` a file of each",
            ));
        }
        let mut profile = self.builder.finish();
        if profile.locations.is_empty() {
            return Err(invalid("it holds no stacks"));
        }
        weights::add_fractions(&mut profile, &self.fractions);
        Ok(profile)
    }
}

/// How much of `text` comes before its first `;`.
fn piece_length(text: &[u8]) -> usize {
    memchr::memchr(b';', text).unwrap_or(text.len())
}

/// The length of the name that `text` opens with. A `;` is part of it where a bracket is open and
/// the next piece closes one, as in `[u8; 32]`. So a bracket that is never closed takes no frames.
fn name_length(text: &[u8]) -> usize {
    let mut end = piece_length(text);
    let mut open = open_brackets(&text[..end]);
    while open > 0 && end < text.len() {
        let next = &text[end + 1..][..piece_length(&text[end + 1..])];
        if next.iter().find(|byte| b"[]".contains(byte)) != Some(&b']') {
            break;
        }
        open += open_brackets(next);
        end += 1 + next.len();
    }
    end
}

/// How many more square brackets `text` opens than it closes.
fn open_brackets(text: &[u8]) -> isize {
    let brackets = memchr::memchr2_iter(b'[', b']', text);
    brackets
        .map(|at| if text[at] == b'[' { 1 } else { -1 })
        .sum()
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
