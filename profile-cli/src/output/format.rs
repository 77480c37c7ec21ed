//! The formats that the command writes.

use std::path::Path;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Pprof,
    Svg,
    Html,
    Folded,
    Text,
    Json,
}

impl Format {
    /// The format that the extension of `path` names.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "pprof" => Some(Format::Pprof),
            "svg" => Some(Format::Svg),
            "html" => Some(Format::Html),
            "folded" => Some(Format::Folded),
            "txt" => Some(Format::Text),
            "json" => Some(Format::Json),
            _ => None,
        }
    }
}
