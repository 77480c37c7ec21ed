//! What becomes of earlier files: finished periods, and what a run that died has left.

use std::path::{Path, PathBuf};
use std::{fs, io, iter};

use profiled_spec::Keep;

use super::author::{self, Note, Writer};
use super::destination;
use super::format::tagged;
use super::template::{Stamp, Template};
use crate::sys::claim::Claim;
use crate::sys::descriptor::list_directory;
use crate::sys::files::{is_unfinished, mark_finished};

/// A crash loop keeps its first file and this many of the newest.
const MAX_RECENT_CRASHES: usize = 10;

/// The copies of a name are taken to end where this many in a row are missing.
const MAX_GAP: u32 = 8;

/// Renames `NAME` to `NAME.1`, `NAME.1` to `NAME.2` and so on, and gives the new path. A number
/// that one of the user's files has is passed over.
pub(super) fn rotate(path: &Path, keep: Keep) -> io::Result<PathBuf> {
    // Without this, a period whose file is gone would push out an older one that is still there.
    fs::metadata(path)?;
    let mut chain = vec![path.to_owned()];
    for older in (1_u64..).map(|number| tagged(path, &number.to_string())) {
        let is_free = fs::symlink_metadata(&older).is_err();
        if is_free || author::is_ours(&older) {
            chain.push(older);
        }
        // Stopping at a gap also mends a rotation that was killed halfway.
        if is_free || chain.len() > count(keep).max(1) {
            break;
        }
    }
    for pair in chain.windows(2).rev() {
        fs::rename(&pair[0], &pair[1])?;
    }
    Ok(chain.swap_remove(1))
}

/// `NAME-2`, `NAME-3` and so on, as far as other processes wrote them and have ended.
pub(super) fn earlier_copies(
    template: &Template,
    mut stamp: Stamp,
) -> impl Iterator<Item = (PathBuf, Claim)> {
    let mut missing = 0;
    let existing = iter::from_fn(move || {
        stamp.copy += 1;
        let path = Some(template.expand(stamp)).filter(|it| it.exists());
        missing = if path.is_some() { 0 } else { missing + 1 };
        (missing < MAX_GAP).then_some(path)
    });
    let earlier = Note::Present {
        writer: Writer::OtherProcess,
        numbered: true,
    };
    existing
        .flatten()
        .filter(move |path| Note::read(path) == earlier)
        .filter_map(|path| {
            let claim = destination::claim(&path)?;
            Some((path, claim))
        })
}

/// If a run died with `path` unfinished, renames it to `NAME.prev.N` and gives that path.
/// The caller holds the claim, so no live recording is writing it.
pub(super) fn rescue(path: &Path) -> io::Result<Option<PathBuf>> {
    let Some(directory) = path
        .parent()
        .filter(|_| is_unfinished(path) && author::is_ours(path))
    else {
        return Ok(None);
    };
    let numbered = |number: u64| tagged(path, &format!("prev.{number}"));
    let mut numbers = Vec::new();
    for entry in list_directory(directory)? {
        let name = entry.to_string_lossy();
        let number = name
            .rsplit_once(".prev.")
            .and_then(|(_, rest)| rest.split('.').next()?.parse::<u32>().ok());
        numbers.extend(
            number
                .map(u64::from)
                .filter(|&it| numbered(it) == directory.join(&entry)),
        );
    }
    numbers.sort_unstable();
    let next = numbers.last().map_or(1, |last| last + 1);
    fs::rename(path, numbered(next))?;
    mark_finished(&numbered(next));
    numbers.push(next);
    prune_crashes(numbers.into_iter().map(numbered).collect());
    Ok(Some(numbered(next)))
}

/// Deletes all but the first and the newest of a crash loop's files.
fn prune_crashes(mut oldest_first: Vec<PathBuf>) {
    oldest_first.retain(|path| author::is_ours(path));
    let older = oldest_first.len().saturating_sub(MAX_RECENT_CRASHES);
    for path in oldest_first.iter().take(older).skip(1) {
        let _ = fs::remove_file(path);
    }
}

fn count(keep: Keep) -> usize {
    match keep {
        Keep::Last(count) => count as usize,
        Keep::All => usize::MAX,
    }
}

/// The finished periods of a template with `{time}` or `{seq}`, of which only the newest stay.
pub(super) struct Retention {
    /// In the order written, which a change of the clock can't upset.
    paths: Vec<PathBuf>,
    keep: usize,
    own_directories: usize,
}

impl Retention {
    /// Starts from the files of earlier runs. `None` if all are kept.
    pub(super) fn new(template: &Template, keep: Keep) -> Option<Self> {
        if keep == Keep::All {
            return None;
        }
        let paths = template.existing().into_iter().map(|(_, path)| path);
        let is_renamed = |path: &Path| {
            matches!(
                Note::read(path),
                Note::Present {
                    numbered: false,
                    ..
                }
            )
        };
        let paths = paths.filter(|path| author::is_ours(path) && !is_renamed(path));
        let (mut died, finished): (Vec<_>, _) = paths.partition(|path| is_unfinished(path));
        died.retain(|path| destination::claim(path).is_some());
        prune_crashes(died);
        Some(Self {
            paths: finished,
            keep: count(keep),
            own_directories: template.own_directories(),
        })
    }

    /// Adds the newest period, and deletes those that no longer fit.
    pub(super) fn push(&mut self, path: PathBuf) {
        self.paths.retain(|older| *older != path);
        self.paths.push(path);
        for oldest in self
            .paths
            .drain(..self.paths.len().saturating_sub(self.keep))
        {
            author::remove_if_ours(&oldest);
            for directory in oldest.ancestors().skip(1).take(self.own_directories) {
                let _ = fs::remove_dir(directory);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::author::Naming;
    use super::destination::{Destination, Stage};
    use super::*;

    /// Makes a file look like a table of marks.
    const OURS: &str = "{\"marks\": []}";

    /// Each file as `name=content`, sorted.
    fn listing(directory: &Path) -> Vec<String> {
        let entries = fs::read_dir(directory).unwrap().flatten();
        let line = |it: fs::DirEntry| {
            format!(
                "{}={}",
                it.file_name().display(),
                fs::read_to_string(it.path()).unwrap().replace(OURS, "")
            )
        };
        let mut lines: Vec<_> = entries.map(line).collect();
        lines.sort();
        lines
    }

    fn write(path: &Path, content: impl ToString, stage: Stage) {
        let destination = Destination::claim(path, Naming::Numbered).unwrap().unwrap();
        destination
            .write(stage, |out| write!(out, "{OURS}{}", content.to_string()))
            .unwrap();
    }

    #[test]
    fn rotation_keeps_the_newest() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("cpu.svg");
        fs::write(directory.path().join("cpu.4.svg"), "other").unwrap();
        for period in 0..5 {
            write(&path, period, Stage::Finished);
            rotate(&path, Keep::Last(3)).unwrap();
        }
        assert!(rotate(&path, Keep::Last(3)).is_err());
        assert_eq!(
            listing(directory.path()),
            [
                "cpu.1.svg=4",
                "cpu.2.svg=3",
                "cpu.3.svg=2",
                "cpu.4.svg=other"
            ]
        );
    }

    #[test]
    fn rotation_closes_a_gap() {
        let directory = tempfile::tempdir().unwrap();
        for (name, period) in [("a", 3), ("a.1", 2), ("a.3", 1)] {
            write(&directory.path().join(name), period, Stage::Finished);
        }
        rotate(&directory.path().join("a"), Keep::All).unwrap();
        assert_eq!(listing(directory.path()), ["a.1=3", "a.2=2", "a.3=1"]);
    }

    #[test]
    fn a_crash_loop_keeps_the_first_and_the_newest_ten() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("a");
        for run in 1..=25 {
            write(&path, run, Stage::Unfinished);
            rescue(&path).unwrap().unwrap();
        }
        write(&path, "finished", Stage::Finished);
        assert_eq!(rescue(&path).unwrap(), None);
        let runs = (16..=25)
            .chain([1])
            .map(|run| format!("a.prev.{run}={run}"));
        let mut expected: Vec<_> = runs.chain(["a=finished".into()]).collect();
        expected.sort();
        assert_eq!(listing(directory.path()), expected);
    }

    #[test]
    fn a_window_spares_evidence_and_survives_a_clock_set_back() {
        let directory = tempfile::tempdir().unwrap();
        let path = |name: &str| directory.path().join(name);
        write(&path("1800000001"), "died", Stage::Unfinished);
        write(&path("1800000002"), "earlier run", Stage::Finished);
        write(&path("2024"), "other", Stage::Finished);
        let template = Template::new(directory.path(), "{time}", &str::to_owned);
        let mut retention = Retention::new(&template, Keep::Last(2)).unwrap();
        for name in ["1800000003", "1800000004", "1700000000"] {
            write(&path(name), "new", Stage::Finished);
            retention.push(path(name));
        }
        assert_eq!(
            listing(directory.path()),
            [
                "1700000000=new",
                "1800000001=died",
                "1800000004=new",
                "2024=other"
            ]
        );
    }
}
