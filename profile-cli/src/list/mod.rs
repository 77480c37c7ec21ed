//! `profiled list`: a function's source, with the cost of each line.

mod source;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use profiled_format::frames::Frames;
use profiled_format::{IndexMap, Origin, Profile, escape, names, table, text, units};

use crate::args;
use crate::error::Error;
use crate::filter::Search;
use crate::output::{self, Destination};

/// The lines shown before and after one that has a cost.
const CONTEXT: u32 = 3;

#[derive(Clone, Copy, Default)]
struct Cost {
    flat: i64,
    cum: i64,
    /// The last sample in `cum`, counting from 1, so that recursion counts once.
    counted: usize,
}

impl Cost {
    fn add(&mut self, sample: usize, value: i64, is_leaf: bool) {
        if is_leaf {
            self.flat = self.flat.saturating_add(value);
        }
        if std::mem::replace(&mut self.counted, sample) != sample {
            self.cum = self.cum.saturating_add(value);
        }
    }
}

/// The costs of one function in one file.
struct Listing<'a> {
    name: &'a str,
    file: &'a str,
    origin: Origin,
    whole: Cost,
    /// Line 0 has the samples whose line is unknown.
    lines: BTreeMap<u32, Cost>,
}

pub fn run(
    args: &args::List,
    destination: &Destination,
    max_size: Option<u64>,
) -> Result<(), Error> {
    let profile = args.selection.read(max_size)?;
    let frames = Frames::of(&profile);
    let listings = listings(&profile, &frames, &args.function);
    if listings.is_empty() {
        return Err(Error::new(
            &args.selection.inputs[0],
            args.function.not_found(),
        ));
    }
    let mut out = text::heading(&profile, profile.default_index());
    for listing in listings.iter().take(args::rows(args.limit)) {
        // A dependency's `src/lib.rs` must not be taken for the program's.
        let root = args
            .source
            .as_deref()
            .filter(|_| listing.origin == Origin::Own);
        out.push('\n');
        out += &output::with_bold_heading(&listing.text(&profile, root));
    }
    if let left @ 1.. = listings.len().saturating_sub(args::rows(args.limit)) {
        let _ = writeln!(
            out,
            "\nand {} more; -n 0 lists all",
            units::count(left as u64)
        );
    }
    destination.print(&out)
}

/// The functions that match, the costliest first. A whole name finds only that function.
fn listings<'a>(profile: &'a Profile, frames: &'a Frames, search: &Search) -> Vec<Listing<'a>> {
    let is_exact = |name: &str| name == search.text || names::short(name) == search.text;
    let mut is_found: Vec<bool> = frames.names.iter().map(|name| is_exact(name)).collect();
    if !is_found.contains(&true) {
        is_found = frames
            .names
            .iter()
            .map(|name| search.matches(name))
            .collect();
    }
    let (roles, column) = (frames.roles(profile), profile.default_index());
    let mut listings = IndexMap::default();
    for (number, sample) in (1..).zip(profile.samples.iter()) {
        let value = sample.values[column];
        for (depth, &at) in sample.stack.iter().enumerate().filter(|_| value != 0) {
            let lines = frames
                .at(at)
                .iter()
                .zip(&profile.locations[at as usize].lines);
            for (inlined, (&name, line)) in
                lines.enumerate().filter(|(_, it)| is_found[*it.0 as usize])
            {
                let file = &*profile.functions[line.function as usize].file;
                let listing = listings.entry((name, file)).or_insert_with(|| Listing {
                    name: &frames.names[name as usize],
                    file,
                    origin: roles[name as usize].origin,
                    whole: Cost::default(),
                    lines: BTreeMap::new(),
                });
                let is_leaf = depth + inlined == 0;
                listing.whole.add(number, value, is_leaf);
                listing
                    .lines
                    .entry(line.line)
                    .or_default()
                    .add(number, value, is_leaf);
            }
        }
    }
    let mut listings: Vec<_> = listings.into_values().collect();
    listings.sort_by_key(|it| Reverse(it.whole.cum.unsigned_abs()));
    listings
}

impl Listing<'_> {
    fn text(&self, profile: &Profile, root: Option<&Path>) -> String {
        let index = profile.default_index();
        let amount = |value| units::format(value, &profile.sample_types[index].unit);
        let Self { name, file, .. } = *self;
        let share = units::percent(self.whole.cum, profile.magnitude(index));
        let (flat, cum) = (amount(self.whole.flat), amount(self.whole.cum));
        let heading = format!(
            "{}: {flat} flat, {cum} cum, {share}\n",
            escape::terminal(name)
        );
        if file.is_empty() || self.lines.keys().all(|&line| line == 0) {
            return heading + "the profile has no lines for it; in Rust they need `debug = 1`\n";
        }
        let (title, source) = match source::read(file, root, profile) {
            Ok(source) => {
                let note = if source.is_newer {
                    " (saved since the recording)"
                } else {
                    ""
                };
                (format!("{}{note}", source.path.display()), source.lines)
            }
            Err(cause) => (format!("{file} ({cause})"), Vec::new()),
        };
        let around = |line: u32| line.saturating_sub(CONTEXT).max(1)..=line.saturating_add(CONTEXT);
        let context = self
            .lines
            .keys()
            .filter(|&&line| line != 0)
            .flat_map(|&line| around(line));
        let context = context.filter(|&line| line as usize <= source.len());
        let shown: BTreeSet<u32> = context.chain(self.lines.keys().copied()).collect();
        let mut rows = vec![["flat", "cum", "line", &title].map(String::from).to_vec()];
        let mut previous = 0;
        for line in shown {
            if previous != 0 && line - previous > 1 && !source.is_empty() {
                rows.push(["", "", "…", ""].map(String::from).to_vec());
            }
            previous = line;
            let cost = self.lines.get(&line).copied().unwrap_or_default();
            let [flat, cum] =
                [cost.flat, cost.cum].map(|it| if it == 0 { ".".into() } else { amount(it) });
            rows.push(match line.checked_sub(1) {
                Some(at) => vec![
                    flat,
                    cum,
                    line.to_string(),
                    source.get(at as usize).cloned().unwrap_or_default(),
                ],
                None => vec![flat, cum, "?".into(), String::new()],
            });
        }
        heading + &table::align(&rows)
    }
}
