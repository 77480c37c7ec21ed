//! Finds and reads the source file that a profile names.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use profiled_format::Profile;

const MAX_SIZE: u64 = 16 << 20;

pub struct Source {
    pub path: PathBuf,
    pub lines: Vec<String>,
    /// Whether it was saved after the recording began, so that its lines may have moved.
    pub is_newer: bool,
}

/// Reads the longest end of the path `file` that is under `root`, or else `file` itself.
pub fn read(file: &str, root: Option<&Path>, profile: &Profile) -> io::Result<Source> {
    let parts: Vec<&str> = file
        .split(['/', '\\'])
        .filter(|it| !it.is_empty())
        .collect();
    let under_root = (0..parts.len()).filter_map(|skip| Some(root?.join(parts[skip..].join("/"))));
    let mut candidates = under_root.chain([file.into()]);
    let Some(path) = candidates.find(|path| path.is_file()) else {
        return Err(io::Error::other(
            "it is not found; --source DIR says where the program's own files are",
        ));
    };
    let metadata = fs::metadata(&path)?;
    if metadata.len() > MAX_SIZE {
        return Err(io::Error::other("it is too large for a source file"));
    }
    let text = fs::read(&path)?;
    let recorded = UNIX_EPOCH + Duration::from_nanos(profile.time_nanos.unsigned_abs());
    Ok(Source {
        lines: String::from_utf8_lossy(&text)
            .lines()
            .map(|it| it.replace('\t', "    "))
            .collect(),
        is_newer: profile.time_nanos > 0 && metadata.modified().is_ok_and(|saved| saved > recorded),
        path,
    })
}
