//! What [`Guard::finish`](crate::Guard::finish) gives back.

use std::fmt;
use std::path::PathBuf;

use profiled_spec::Kind;

use crate::Error;

/// The profiles, paths and errors of recordings that have ended.
///
/// Of a continuous recording it holds the last period. Where several recordings hold one kind,
/// it is the first one's. An idle guard's is empty.
#[derive(Default)]
pub struct Recording {
    #[cfg(recording)]
    profiles: Vec<(Kind, profiled_format::Profile)>,
    marks: Option<String>,
    trace: Vec<u8>,
    paths: Vec<PathBuf>,
    errors: Vec<Error>,
}

#[cfg_attr(not(recording), allow(unused_variables))]
impl Recording {
    /// The files that were written, as absolute paths.
    #[must_use]
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// What went wrong while recording.
    #[must_use]
    pub fn errors(&self) -> &[Error] {
        &self.errors
    }

    /// The profile of `kind`, as the bytes of a pprof file.
    #[must_use]
    pub fn pprof(&self, kind: Kind) -> Option<Vec<u8>> {
        #[cfg(recording)]
        if let Some(profile) = self.profile(kind) {
            let _own = crate::thread_state::own_work();
            return Some(profiled_format::pprof::write(profile));
        }
        None
    }

    /// The sum of one sample type of `kind`, such as `cpu` or `alloc_space`, in its own unit.
    #[must_use]
    pub fn total(&self, kind: Kind, sample_type: &str) -> Option<i64> {
        #[cfg(recording)]
        if let Some(profile) = self.profile(kind) {
            return Some(profile.total(profile.sample_type(sample_type)?));
        }
        None
    }

    /// The `time` table, as the JSON that `time:x.json` holds.
    #[must_use]
    pub fn time_json(&self) -> Option<&str> {
        self.marks.as_deref()
    }

    /// The Perfetto trace of a recording with `files=off`.
    #[must_use]
    pub fn trace(&self) -> Option<&[u8]> {
        (!self.trace.is_empty()).then_some(&self.trace)
    }
}

#[cfg(recording)]
impl Recording {
    fn profile(&self, kind: Kind) -> Option<&profiled_format::Profile> {
        self.profiles
            .iter()
            .find(|(it, _)| *it == kind)
            .map(|(_, profile)| profile)
    }

    pub(crate) fn add(&mut self, outcome: crate::recording::Outcome, errors: Vec<Error>) {
        self.paths
            .extend(outcome.files.into_iter().map(|file| file.path));
        self.errors.extend(errors);
        if self.trace.is_empty() {
            self.trace = outcome.trace;
        }
        if let Some(results) = outcome.results {
            if self.marks.is_none() && results.has_time() {
                self.marks = Some(profiled_format::marks::json(results.marks()));
            }
            self.profiles.extend(results.into_profiles());
        }
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording")
            .field("paths", &self.paths)
            .field("errors", &self.errors)
            .finish_non_exhaustive()
    }
}

/// Its contents may be on the profiler's own heap, which only a call of its own is sure to know.
impl Drop for Recording {
    #[inline(never)]
    fn drop(&mut self) {
        #[cfg(recording)]
        crate::thread_state::apart(|| {
            (self.profiles, self.marks, self.trace) = Default::default();
            (self.paths, self.errors) = Default::default();
        });
    }
}
