//! One claimed file, and the ways to write it that leave it whole or absent.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::author::{self, Naming, Note};
use super::open_file::OpenFile;
use crate::sys::claim::Claim;
use crate::sys::descriptor::Descriptor;
use crate::sys::files;

/// Whether a file holds all that it ever will.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Unfinished,
    Finished,
}

/// A path that one recording alone may write.
pub(crate) struct Destination {
    path: PathBuf,
    access: Access,
}

enum Access {
    /// A regular file, which is written beside its name and then renamed.
    Replace(Box<Regular>),
    /// A device, a FIFO or a standard stream.
    Direct,
    /// A path such as `/dev/fd/5`, which is written only while it leads to this file.
    ProgramsDescriptor(Box<Metadata>),
}

struct Regular {
    claim: Mutex<Claim>,
    naming: Naming,
    /// The last file to have had the name. Its mode outlasts a rotation.
    replaced: Mutex<Option<Metadata>>,
}

impl Destination {
    /// Claims the absolute `path`, creating its directory. `None` if another recording has it.
    pub(super) fn claim(path: &Path, naming: Naming) -> io::Result<Option<Arc<Self>>> {
        let (path, access) = match regular_file_behind(path)? {
            Some(path) => {
                create_parent(&path)?;
                let file = claim(&path).map(|claim| Regular {
                    claim: Mutex::new(claim),
                    naming,
                    replaced: Mutex::default(),
                });
                (path, file.map(|file| Access::Replace(file.into())))
            }
            None if names_a_descriptor(path) => {
                let file = fs::metadata(path)?.into();
                (path.to_owned(), Some(Access::ProgramsDescriptor(file)))
            }
            None => (path.to_owned(), Some(Access::Direct)),
        };
        Ok(access.map(|access| Arc::new(Self { path, access })))
    }

    /// Absolute, with symbolic links followed.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// False for a device or a pipe, which can't be replaced, reread or rotated.
    pub(crate) fn is_regular(&self) -> bool {
        matches!(self.access, Access::Replace(_))
    }

    /// Fails if the file could not be written. It is left as it is.
    pub(crate) fn check(self: &Arc<Self>) -> io::Result<()> {
        if self.is_regular() {
            self.draft()?;
            self.discard();
        }
        Ok(())
    }

    /// Replaces the file with what `fill` writes, in one step.
    pub(crate) fn write(
        self: &Arc<Self>,
        stage: Stage,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut out = io::BufWriter::with_capacity(64 << 10, self.begin(stage)?);
        let filled = fill(&mut out).and_then(|()| out.flush());
        // What could not be written is not tried again.
        drop(out.into_parts());
        let written = filled.and_then(|()| self.publish());
        written.inspect_err(|_| self.discard())
    }

    /// Replaces the file with an empty, unfinished one, to stream into.
    pub(crate) fn open(self: &Arc<Self>) -> io::Result<OpenFile> {
        let file = self.draft()?;
        self.publish().inspect_err(|_| self.discard())?;
        Ok(file)
    }

    /// Opens an empty, unfinished file beside the real one, to [`Self::publish`] or
    /// [`Self::discard`]. A device or a pipe is opened itself.
    pub(crate) fn draft(self: &Arc<Self>) -> io::Result<OpenFile> {
        self.begin(Stage::Unfinished)
    }

    /// Renames the draft over the file. It stays open.
    pub(crate) fn publish(&self) -> io::Result<()> {
        if self.is_regular() {
            fs::rename(self.draft_path(), &self.path)
        } else {
            Ok(())
        }
    }

    /// Deletes the draft.
    pub(crate) fn discard(&self) {
        if self.is_regular() {
            let _ = fs::remove_file(self.draft_path());
        }
    }

    /// Claims the name again if the claim has been lost. Fails if another recording has it now.
    pub(super) fn renew_claim(&self) -> io::Result<()> {
        let Access::Replace(file) = &self.access else {
            return Ok(());
        };
        let mut claim = file.claim.lock();
        if !claim.covers(&self.path) {
            create_parent(&self.path)?;
            let taken =
                || io::Error::new(ErrorKind::ResourceBusy, "another recording has the name");
            *claim = self::claim(&self.path).ok_or_else(taken)?;
        }
        Ok(())
    }

    fn begin(self: &Arc<Self>, stage: Stage) -> io::Result<OpenFile> {
        let descriptor = match &self.access {
            Access::Replace(file) => self.create_draft(file, stage)?,
            Access::Direct => files::open_directly(&self.path)?,
            Access::ProgramsDescriptor(file) => self.reopen(file)?,
        };
        let (this, file) = (self.clone(), descriptor.get()?.metadata()?);
        Ok(OpenFile::new(
            descriptor,
            Box::new(move || this.reopen(&file)),
        ))
    }

    fn create_draft(&self, file: &Regular, stage: Stage) -> io::Result<Descriptor<File>> {
        self.renew_claim()?;
        let mut replaced = file.replaced.lock();
        *replaced = author::check_replaceable(&self.path)?.or(replaced.clone());
        // A run that was killed may have left a draft. Never write through one: it could be a link.
        self.discard();
        let path = self.draft_path();
        let draft = files::create(&path, stage == Stage::Unfinished, replaced.as_ref())?;
        Note::write(&path, &self.path, file.naming);
        Ok(draft)
    }

    /// Opens `file` under its own name or its draft's, if one of them still leads to it.
    fn reopen(&self, file: &Metadata) -> io::Result<Descriptor<File>> {
        let leads_to_it =
            |path: &PathBuf| fs::metadata(path).is_ok_and(|it| files::is_same(&it, file));
        let path = [self.path.clone(), self.draft_path()]
            .into_iter()
            .find(leads_to_it);
        let path = path.ok_or_else(|| io::Error::other("the program has closed it"))?;
        if !self.is_regular() {
            return files::open_directly(&path);
        }
        self.renew_claim()?;
        Descriptor::open(path, OpenOptions::new().read(true).write(true))
    }

    fn draft_path(&self) -> PathBuf {
        let hash = author::name_hash(&self.path);
        self.path
            .with_file_name(format!(".profiled-{hash:016x}.tmp"))
    }
}

fn create_parent(path: &Path) -> io::Result<()> {
    match path.parent() {
        Some(parent) if !parent.is_dir() => fs::create_dir_all(parent),
        _ => Ok(()),
    }
}

/// Whether `path` stands for one of the program's descriptors beyond the standard three.
fn names_a_descriptor(path: &Path) -> bool {
    let number = path.file_name().and_then(|it| it.to_str()?.parse().ok());
    path.parent().is_some_and(|it| it.ends_with("fd")) && number > Some(2_u32)
}

/// Follows symbolic links to a file that is regular or missing. `None` for anything else.
fn regular_file_behind(path: &Path) -> io::Result<Option<PathBuf>> {
    match fs::metadata(path) {
        Ok(it) if it.is_dir() => return Err(ErrorKind::IsADirectory.into()),
        Ok(it) if !it.is_file() => return Ok(None),
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    let mut path = path.to_owned();
    while let Ok(target) = fs::read_link(&path) {
        let directory = fs::canonicalize(path.parent().unwrap_or(&path))?;
        // `/dev/stderr` may lead to the program's log, which must be added to and not replaced.
        if directory.starts_with("/proc") {
            return Ok(None);
        }
        path = directory.join(target);
    }
    Ok(Some(path))
}

/// `None` if another recording has the name.
pub(super) fn claim(path: &Path) -> Option<Claim> {
    Claim::take(path, |name| author::hash(name) as i64)
}
