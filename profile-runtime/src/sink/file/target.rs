//! The file of one output, from period to period.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use profiled_spec::{Keep, Kind, Output, Plan};

use super::author::{self, Naming, Note, Writer};
use super::destination::{Destination, Stage};
use super::format::{Format, tagged};
use super::history::{self, Retention};
use super::name::{self, Name, shown};
use super::template::Stamp;
use crate::sink::results::Results;
use crate::sys::files::mark_finished;
use crate::{Error, say};

/// The last suffix that each default name has had in this process.
static DEFAULTS_USED: Mutex<BTreeMap<PathBuf, u64>> = Mutex::new(BTreeMap::new());

/// Lets a daemon take the names that its parent had.
pub(crate) fn forget_parents_names() {
    DEFAULTS_USED.lock().clear();
}

/// A file that is complete.
pub(crate) struct Written {
    pub path: PathBuf,
    pub format: Format,
}

pub(crate) struct Target {
    pub output: Output,
    pub format: Format,
    name: Name,
    stamp: Stamp,
    /// The current period's file, once claimed.
    destination: Option<Arc<Destination>>,
    /// `None` unless the recording is continuous.
    keep: Option<Keep>,
    retention: Option<Retention>,
    /// The heap profile that passing `mem_limit` wrote.
    limit: Option<Arc<Destination>>,
}

impl Target {
    /// Claims the file, and fails if it can't be written. No existing file changes yet.
    pub(crate) fn new(plan: &Plan, output: &Output, owner: Option<&str>) -> Result<Self, Error> {
        let name =
            name::of(plan, output, owner).map_err(|cause| Error::write(Path::new("."), &cause))?;
        let mut stamp = Stamp {
            seq: 0,
            time: unix_time().as_secs(),
            copy: 1,
        };
        let path = name.template.expand(stamp);
        if name.template.has_seq() {
            let newest = name.template.existing().pop();
            stamp.seq = newest.map_or(0, |(newest, _)| newest.seq + 1);
        } else if name.is_default {
            stamp.copy += DEFAULTS_USED.lock().get(&path).unwrap_or(&0);
        }
        let keep = if name.template.varies() {
            plan.keep.unwrap_or(Keep::All)
        } else {
            plan.keep_for(output)
        };
        let mut target = Self {
            output: output.clone(),
            format: Format::of(output.kind, &path),
            name,
            stamp,
            destination: None,
            keep: plan
                .every
                .map(|_| keep)
                .filter(|_| output.kind != Kind::Memstats),
            retention: None,
            limit: None,
        };
        target
            .destination()?
            .check()
            .map_err(|cause| target.failure(&cause))?;
        Ok(target)
    }

    /// Sets aside or deletes what earlier runs left, now that the recording is sure to start.
    pub(crate) fn take_over(&mut self, quiet: bool) -> Result<(), Error> {
        let destination = self.destination()?;
        let plain = self.name.template.expand(Stamp {
            copy: 1,
            ..self.stamp
        });
        if self.stamp.copy > 1 {
            let (plain, path) = (shown(&plain), shown(destination.path()));
            say::warn(format_args!(
                "{plain} belongs to another recording; this one writes {path}"
            ));
        }
        if self.name.template.varies() {
            self.retention = self
                .keep
                .and_then(|keep| Retention::new(&self.name.template, keep));
        } else if destination.is_regular() {
            if self.name.is_default {
                DEFAULTS_USED.lock().insert(plain, self.stamp.copy);
            }
            let is_same_run = Note::read(destination.path()).writer() == Some(Writer::ThisProgram);
            if self.stamp.copy == 1 && !is_same_run {
                self.remove_earlier_copies(quiet)?;
            }
            rescue(destination.path(), quiet)?;
            if self.output.kind == Kind::Mem {
                rescue(&tagged(destination.path(), "limit"), quiet)?;
            }
        }
        Ok(())
    }

    /// Names the file of the period that starts now.
    pub(crate) fn begin_period(&mut self) {
        if self.name.template.varies() {
            self.stamp = Stamp {
                time: unix_time().as_secs(),
                copy: 1,
                ..self.stamp
            };
            self.destination = None;
        }
    }

    /// The current period's file. A claim that fails is tried again at the next call.
    pub(crate) fn destination(&mut self) -> Result<Arc<Destination>, Error> {
        let first_choice = self.stamp;
        loop {
            if let Some(destination) = &self.destination {
                return Ok(destination.clone());
            }
            let path = self.name.template.expand(self.stamp);
            let is_numbered = self.name.template.varies() || self.stamp.copy > 1;
            let naming = if is_numbered {
                Naming::Numbered
            } else {
                Naming::Fixed
            };
            let claimed =
                Destination::claim(&path, naming).map_err(|cause| Error::write(&path, &cause))?;
            let is_first_choice = self.stamp == first_choice;
            match claimed.filter(|it| !it.is_regular() || self.may_take(it.path(), is_first_choice))
            {
                Some(destination) => self.destination = Some(destination),
                None if self.name.template.has_seq() => self.stamp.seq += 1,
                None => self.stamp.copy += 1,
            }
        }
    }

    /// Whether to use `path`, which no live recording has, or to go on to the next name.
    fn may_take(&self, path: &Path, is_first_choice: bool) -> bool {
        if !path.exists() || self.name.template.varies() {
            return !path.exists();
        }
        let note = Note::read(path);
        if self.stamp.copy == 1 {
            return note.writer() != Some(Writer::BeforeExec);
        }
        // The last run's copies have been deleted, so one with a note is of this run. A copy of a
        // name that the user chose may be their own file.
        let is_earlier = note == Note::Absent || note == Note::Unsupported && is_first_choice;
        is_earlier && self.name.is_default && author::is_ours(path)
    }

    /// Deletes what the last run's child processes and later recordings wrote beside its file.
    fn remove_earlier_copies(&self, quiet: bool) -> Result<(), Error> {
        for (copy, _claim) in history::earlier_copies(&self.name.template, self.stamp) {
            rescue(&copy, quiet)?;
            author::remove_if_ours(&copy);
        }
        Ok(())
    }

    /// Whether the file is rewritten at each checkpoint.
    pub(crate) fn takes_checkpoints(&self) -> bool {
        self.format == Format::Pprof && self.is_regular()
    }

    /// False for a device or a pipe, which gets each period once.
    pub(crate) fn is_regular(&self) -> bool {
        self.destination.as_ref().is_none_or(|it| it.is_regular())
    }

    /// Replaces the file with `results`, unless its format is streamed.
    pub(crate) fn write(&mut self, results: &Results, stage: Stage) -> Result<(), Error> {
        if !Format::has_content(&self.output, results) {
            return Ok(());
        }
        // While the program had our claim closed, another recording may have taken the name.
        let is_taken = |cause: io::Error| cause.kind() == io::ErrorKind::ResourceBusy;
        self.destination
            .take_if(|it| it.renew_claim().is_err_and(is_taken));
        self.destination()?
            .write(stage, |out| self.format.encode(&self.output, results, out))
            .map_err(|cause| self.failure(&cause))
    }

    /// Writes the heap profile of a passed limit. It stays unfinished, so a crash preserves it.
    pub(crate) fn write_limit(&mut self, results: &Results) -> Result<PathBuf, Error> {
        let path = tagged(self.destination()?.path(), "limit");
        let failure = |cause| Error::write(&path, &cause);
        if self.limit.is_none() {
            self.limit = Destination::claim(&path, Naming::Fixed).map_err(failure)?;
            rescue(&path, true)?;
        }
        let destination = self
            .limit
            .as_ref()
            .ok_or_else(|| failure(io::ErrorKind::ResourceBusy.into()))?;
        let opening_on_live = Output {
            live: true,
            ..Output::new(Kind::Mem)
        };
        destination
            .write(Stage::Unfinished, |out| {
                self.format.encode(&opening_on_live, results, out)
            })
            .map_err(failure)?;
        Ok(path)
    }

    /// Marks the profile of a passed limit as finished, so that the next run may replace it.
    pub(crate) fn finish_limit(&mut self) -> Option<Written> {
        let path = self.limit.take()?.path().to_owned();
        mark_finished(&path);
        Some(self.written(path))
    }

    /// Puts the period's file, which has been written, where it stays.
    pub(crate) fn end_period(&mut self) -> Result<Written, Error> {
        let destination = self.destination()?;
        let mut path = destination.path().to_owned();
        if !destination.is_regular() {
            return Ok(self.written(path));
        }
        if self.name.template.varies() {
            self.stamp.seq += 1;
        } else if let Some(keep) = self.keep {
            path = history::rotate(&path, keep).map_err(|cause| self.failure(&cause))?;
        }
        mark_finished(&path);
        if let Some(retention) = &mut self.retention {
            retention.push(path.clone());
        }
        Ok(self.written(path))
    }

    fn written(&self, path: PathBuf) -> Written {
        let format = self.format;
        Written { path, format }
    }

    /// The error for a failed write of the current file.
    pub(crate) fn failure(&self, cause: &io::Error) -> Error {
        Error::write(&self.name.template.expand(self.stamp), cause)
    }

    /// The same in every period, so that a lasting failure is reported once.
    pub(crate) fn topic(&self) -> String {
        format!("{:?}", self.output)
    }
}

fn rescue(path: &Path, quiet: bool) -> Result<(), Error> {
    let moved = history::rescue(path).map_err(|cause| Error::write(path, &cause))?;
    if let Some(moved) = moved.filter(|_| !quiet) {
        say::warn(format_args!(
            "an earlier run died; what it had written is now {}",
            shown(&moved)
        ));
    }
    Ok(())
}

/// The time since the Unix epoch.
pub(crate) fn unix_time() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
