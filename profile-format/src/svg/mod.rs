//! Writes flame graphs, root on top. In a browser they zoom and search.

mod cursor;
mod layout;

use std::borrow::Cow;
use std::fmt::{self, Display, Write};

use cursor::Cursor;
use layout::{Layout, Sums};

use crate::frames::Frames;
use crate::{Profile, escape, names, script, text, units};

const STYLE: &str = include_str!("../../page/svg.css");
const MODULES: &[&str] = &[
    include_str!("../../page/search.js"),
    include_str!("../../page/svg.js"),
];
const ROW: usize = 18;
const HEADING: usize = 52;

/// How a flame graph is drawn.
#[derive(Clone, Copy, Default)]
pub struct Options {
    /// The index of a sample type to compare with: red where it grew and blue where it shrank.
    /// Widths count both, so that code which is gone still shows.
    pub base: Option<usize>,
    /// Whether to draw scaffolding and the insides of std too.
    pub all_frames: bool,
}

/// A flame graph of the sample type at `index`, coloured by whose code each frame is.
pub fn write(profile: &Profile, index: usize, title: &str) -> String {
    write_with(profile, index, title, Options::default())
}

/// The same with options.
pub fn write_with(profile: &Profile, index: usize, title: &str, options: Options) -> String {
    let frames = Frames::of(profile);
    let roles = frames.roles(profile);
    let cursors = profile.samples.iter().filter_map(|sample| {
        let value = sample.values[index];
        let base = options.base.map_or(0, |base| sample.values[base]);
        (value != 0 || base != 0).then(|| Cursor::new(sample.stack, value, base, &frames, &roles))
    });
    let folding = (!options.all_frames).then_some(&*roles);
    let Layout { spans, cut_at } = layout::spans(cursors.collect(), &frames, folding);
    let sample_type = &profile.sample_types[index];
    let amount = |value| units::format(value, &sample_type.unit);
    let height = HEADING + ROW * spans.iter().fold(0, |rows, span| rows.max(span.depth + 1)) + 10;
    let change = text::change(profile, index).filter(|_| options.base.is_none());
    let shows_growth = options.base.is_some() || change.is_some();
    let legend = if shows_growth {
        "red grew, blue shrank"
    } else {
        "orange: own code, blue: dependencies, green: std, grey: system"
    };
    let change = change.map_or(String::new(), |change| format!(": {change}"));
    let cut = cut_at.map(|it| {
        format!(
            " · too large: frames of {} and less are left out",
            Percent::<2>(it)
        )
    });
    let cut = cut.unwrap_or_default();
    let (title, measure) = (escape::markup(title), escape::markup(&sample_type.name));
    let mut out = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="1200" height="{height}">
<title>{title}</title>
<style>
{STYLE}</style>
<rect width="100%" height="100%" fill="white"/>
<text id="title" x="10" y="22">{title}</text>
<text id="legend" x="10" y="41">{measure}{change} · {legend}{cut}</text>
<text id="reset" x="99%" y="22"/>
<text id="search" class="button" x="99%" y="41"/>
<g id="frames">
"#
    );
    let mut labels = vec![None; frames.names.len()];
    let root = ("all".to_owned(), "all".to_owned());
    for span in &spans {
        let (full, short) = span.name.map_or(&root, |name| {
            let text = &frames.names[name as usize];
            labels[name as usize]
                .get_or_insert_with(|| (escape::markup(text), escape::markup(&names::short(text))))
        });
        // A nested `svg` clips its label, at any zoom and in any font.
        let _ = write!(
            out,
            r#"<svg x="{}" y="{}" width="{}" height="{ROW}"><title>{full} ("#,
            Percent::<4>(span.start),
            HEADING + span.depth * ROW,
            Percent::<4>(span.width),
        );
        let Sums { value, base, .. } = span.sums;
        let _ = match options.base {
            Some(_) => write!(
                out,
                "{} → {}, {}",
                amount(base),
                amount(value),
                units::growth(base, value)
            ),
            None => write!(out, "{}, {}", amount(value), Percent::<2>(span.width)),
        };
        let (attribute, paint) = match span.name {
            _ if shows_growth => ("fill", Cow::Owned(growth_colour(span.sums))),
            Some(name) => ("class", roles[name as usize].origin.name().into()),
            None => ("class", "system".into()),
        };
        let _ = writeln!(
            out,
            r#")</title><rect width="100%" height="100%" {attribute}="{paint}"/><text x="4" y="13">{short}</text></svg>"#,
        );
    }
    out + "</g>\n<script><![CDATA[\n" + &script::join(MODULES) + "]]></script>\n</svg>\n"
}

/// Grey for no change, and full colour from a doubling or a halving.
fn growth_colour(sums: Sums) -> String {
    let change = (sums.value as f64 - sums.base as f64) / sums.weight.max(1.0);
    let strength = (change.abs() * 3.0).min(1.0);
    let full = if change > 0.0 {
        [245.0, 110.0, 95.0]
    } else {
        [100.0, 165.0, 240.0]
    };
    let [red, green, blue] = full.map(|full: f64| (230.0 + (full - 230.0) * strength) as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// A share as a percentage. `write!` would take a fifth of the time of a drawing.
struct Percent<const DECIMALS: usize>(f64);

impl<const DECIMALS: usize> Display for Percent<DECIMALS> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut steps = (self.0 * 100.0 * 10_u64.pow(DECIMALS as u32) as f64 + 0.5) as u32;
        let mut text = [b'%'; 12];
        let point = text.len() - 2 - DECIMALS;
        let mut start = text.len() - 1;
        while steps > 0 || start >= point {
            start -= 1;
            if start == point {
                text[start] = b'.';
            } else {
                text[start] = b'0' + (steps % 10) as u8;
                steps /= 10;
            }
        }
        out.write_str(str::from_utf8(&text[start..]).map_err(|_| fmt::Error)?)
    }
}
