//! Writes the report: one HTML page that needs nothing else.
//!
//! The page's source is in the crate's `page` folder. Its data travels as gzipped JSON in base64,
//! which keeps the file small and leaves users' text no way into the markup.

mod data;
mod stacks;

use base64::{Engine, engine::general_purpose::STANDARD};

use crate::{MarkStats, MemoryPoint, Profile, escape, gzip, json, script};

const PAGE: &str = include_str!("../../page/index.html");
const STYLE: &str = concat!(
    include_str!("../../page/style.css"),
    include_str!("../../page/cards.css"),
    include_str!("../../page/flame.css"),
    include_str!("../../page/table.css"),
    include_str!("../../page/memory.css"),
    include_str!("../../page/overlays.css"),
);

/// The page's JavaScript modules, each after those it imports.
const MODULES: &[&str] = &[
    include_str!("../../page/dom.js"),
    include_str!("../../page/units.js"),
    include_str!("../../page/state.js"),
    include_str!("../../page/fold.js"),
    include_str!("../../page/profile.js"),
    include_str!("../../page/search.js"),
    include_str!("../../page/sums.js"),
    include_str!("../../page/tree.js"),
    include_str!("../../page/flame.js"),
    include_str!("../../page/table.js"),
    include_str!("../../page/functions.js"),
    include_str!("../../page/threads.js"),
    include_str!("../../page/toolbar.js"),
    include_str!("../../page/profile-view.js"),
    include_str!("../../page/marks.js"),
    include_str!("../../page/memory.js"),
    include_str!("../../page/cards.js"),
    include_str!("../../page/main.js"),
];

/// All that one page shows.
#[derive(Clone, Copy, Default)]
pub struct Report<'a> {
    /// The heading, usually the executable's name.
    pub title: &'a str,
    /// Each profile with the name of its kind, such as `cpu`.
    pub profiles: &'a [(&'a str, &'a Profile)],
    /// The `time` table.
    pub marks: &'a [MarkStats],
    /// Memory over time.
    pub memory: &'a [MemoryPoint],
}

/// The page.
pub fn write(report: &Report<'_>) -> String {
    let data = gzip::compress(json::compact(&data::Data(report)).as_bytes(), 3);
    let script = script::join(MODULES);
    // The title goes in last, so that nothing in it is taken for a placeholder.
    let parts = [
        ("<!-- style -->", format!("<style>\n{STYLE}</style>")),
        (
            "<!-- script -->",
            format!("<script type=\"module\">\n{script}</script>"),
        ),
        ("<!-- data -->", STANDARD.encode(&data)),
        ("<!-- title -->", escape::markup(report.title)),
    ];
    let fill = |page: String, (placeholder, text): &(&str, String)| page.replace(placeholder, text);
    parts.iter().fold(PAGE.into(), fill)
}
