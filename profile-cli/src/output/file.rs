//! Replaces a file whole or not at all.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Writes beside the file that `path` leads to, then renames. A device or a pipe is written in place.
pub fn replace(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&mut dyn Write>) -> io::Result<()>,
) -> io::Result<()> {
    let fill = |file: &mut File| {
        let mut out = BufWriter::new(file as &mut dyn Write);
        write(&mut out).and_then(|()| out.flush())
    };
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fill(&mut File::create(path)?);
    }
    let path = follow_links(path)?;
    let directory = path.parent().unwrap_or(&path);
    fs::create_dir_all(directory)?;
    let mut file =
        tempfile::Builder::new().make_in(directory, |path| create(path, old.as_ref()))?;
    fill(file.as_file_mut())?;
    file.persist(&path)?;
    Ok(())
}

/// Unlike `canonicalize`, this also follows a link to a file that is not there yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else {
            return Ok(path);
        };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its links form a loop"))
}

/// A new file with the owner and mode of the `old` one. It is never open to more users than that.
#[cfg(unix)]
fn create(path: &Path, old: Option<&Metadata>) -> io::Result<File> {
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};

    let mode = if old.is_some() { 0o600 } else { 0o666 };
    let file = File::options()
        .write(true)
        .create_new(true)
        .mode(mode)
        .open(path)?;
    if let Some(old) = old {
        // Only root may give a file away, and some file systems have neither owners nor modes.
        let _ = fchown(&file, None, Some(old.gid()));
        let _ = fchown(&file, Some(old.uid()), None);
        let _ = file.set_permissions(old.permissions());
    }
    Ok(file)
}

#[cfg(not(unix))]
fn create(path: &Path, _: Option<&Metadata>) -> io::Result<File> {
    File::create_new(path)
}
