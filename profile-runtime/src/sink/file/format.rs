//! Chooses a file's format by its extension, and writes results in it.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use profiled_format::{folded, html, marks, pprof, text};
use profiled_spec::{Kind, Output};

use super::name::exe_name;
use crate::sink::results::Results;

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Pprof,
    Folded,
    Text,
    Svg,
    Html,
    Json,
    JsonLines,
    Perfetto,
    Chrome,
}

impl Format {
    pub(super) fn of(kind: Kind, path: &Path) -> Self {
        match (kind, &*extension(path)) {
            (Kind::Trace, "json") => Self::Chrome,
            (Kind::Trace, _) => Self::Perfetto,
            (Kind::Memstats, _) => Self::JsonLines,
            (Kind::Report, _) | (_, "html") => Self::Html,
            (_, "txt") => Self::Text,
            (Kind::Time, _) => Self::Json,
            (_, "svg") => Self::Svg,
            (_, "folded") => Self::Folded,
            _ => Self::Pprof,
        }
    }

    /// Whether [`Format::encode`] makes the file of `output`, rather than a stream or nothing.
    pub(super) fn has_content(output: &Output, results: &Results) -> bool {
        matches!(output.kind, Kind::Report | Kind::Time) || results.profile(output.kind).is_some()
    }

    /// Writes the file of `output`.
    pub(super) fn encode(
        self,
        output: &Output,
        results: &Results,
        mut out: &mut dyn Write,
    ) -> io::Result<()> {
        let text = match (output.kind, self) {
            (Kind::Report, _) => report(results),
            (Kind::Time, Self::Text) => marks::text(results.marks()),
            (Kind::Time, _) => marks::json(results.marks()),
            (kind, _) => {
                let Some(mut profile) = results.profile(kind).map(Cow::Borrowed) else {
                    return Ok(());
                };
                if output.live {
                    profile.to_mut().default_sample_type = Some("inuse_space".into());
                }
                match self {
                    Self::Folded => {
                        return folded::stream(&profile, profile.default_index(), &mut out);
                    }
                    Self::Text => text::write(&profile),
                    Self::Html => html::write(&html::Report {
                        title: exe_name(),
                        profiles: &[(kind.name(), &profile)],
                        ..Default::default()
                    }),
                    #[cfg(feature = "svg")]
                    Self::Svg => {
                        let title = format!("{} {kind}", exe_name());
                        profiled_format::svg::write(&profile, profile.default_index(), &title)
                    }
                    _ => return out.write_all(&pprof::write(&profile)),
                }
            }
        };
        out.write_all(text.as_bytes())
    }
}

fn report(results: &Results) -> String {
    let profiles: Vec<_> = results
        .profiles()
        .map(|(kind, profile)| (kind.name(), profile))
        .collect();
    html::write(&html::Report {
        title: exe_name(),
        profiles: &profiles,
        marks: results.marks(),
        memory: results.snapshot().memory(),
    })
}

/// `NAME.TAG`, but `cpu.TAG.svg` where the extension picks the format.
pub(super) fn tagged(path: &Path, tag: &str) -> PathBuf {
    let picks_format = ["svg", "html", "folded", "txt", "json"].contains(&&*extension(path));
    let mut name = OsString::from(path);
    match path.extension().filter(|_| picks_format) {
        Some(extension) => {
            name = path.with_extension(tag).into();
            name.push(".");
            name.push(extension);
        }
        None => name.push(format!(".{tag}")),
    }
    name.into()
}

fn extension(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_keeps_the_format() {
        for (name, expected) in [
            ("a.pprof", "a.pprof.prev.1"),
            ("a.b.SVG", "a.b.prev.1.SVG"),
            ("a", "a.prev.1"),
        ] {
            let renamed = tagged(Path::new(name), "prev.1");
            assert_eq!(renamed, Path::new(expected));
            assert_eq!(
                Format::of(Kind::Cpu, &renamed),
                Format::of(Kind::Cpu, Path::new(name))
            );
        }
    }
}
