//! The ways to start a recording that ends with a value's scope.

#[cfg(recording)]
use std::sync::Arc;
use std::{env, fmt};

use profiled_spec::{Config, Plan};

#[cfg(recording)]
use crate::recording::{self, Live};
use crate::{Error, Recording, say};
#[cfg(recording)]
use crate::{
    sys::in_forked_child,
    thread_state::{apart, handed_over, own_work},
};

/// Starts recording what `config` names, until the [`Guard`] is dropped or the process ends.
///
/// `config` is a spec such as `"cpu,mem:heap.pprof"`, or a [`Config`]. With `PROFILED=off` in the
/// environment, or without the `record` feature, it is checked and the guard is idle.
///
/// # Errors
///
/// If the spec has a mistake, a file can't be written or a port can't be opened. Nothing is
/// started then.
pub fn start(config: impl Into<Config>) -> Result<Guard, Error> {
    start_config(&config.into())
}

fn start_config(config: &Config) -> Result<Guard, Error> {
    apart(|| Guard::new(plans_of(config)?, true)).map_err(handed_over)
}

#[cfg(not(recording))]
fn apart<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[cfg(not(recording))]
fn handed_over(error: Error) -> Error {
    error
}

/// As [`start`], with default and relative targets under `directory`.
#[cfg(all(recording, feature = "criterion"))]
pub(crate) fn start_in(config: &Config, directory: &std::path::Path) -> Result<Guard, Error> {
    let _own = own_work();
    let mut plans = plans_of(config)?;
    for plan in &mut plans {
        plan.dir = Some(directory.join(plan.dir.take().unwrap_or_default()));
    }
    Guard::new(plans, true).map_err(handed_over)
}

/// The recordings of `config` that may run.
pub(crate) fn plans_of(config: &Config) -> Result<Vec<Plan>, Error> {
    Ok(allowed(config.plans().map_err(Error::new)?))
}

/// What `profile!` with a run-time spec expands to: mistakes are printed, and the rest runs.
pub fn start_lenient(spec: &str) -> Guard {
    apart(|| Guard::lenient(plans_despite("", profiled_spec::parse_lenient(spec))))
}

/// What the attribute on `main` expands to. `PROFILED` replaces `spec`; with `env_only`, nothing
/// is recorded without it.
pub fn main_guard(spec: &'static str, env_only: bool) -> Guard {
    #[cfg(recording)]
    let _own = own_work();
    Guard::lenient(match spec_from_environment() {
        Some(spec) => plans_despite("PROFILED: ", profiled_spec::parse_for_main(&spec)),
        None if env_only => Vec::new(),
        None => plans_despite("", profiled_spec::parse_for_main(spec)),
    })
}

/// Prints each mistake after `source`, and gives the plans that may run.
pub(crate) fn plans_despite(
    source: &str,
    (plans, mistakes): (Vec<Plan>, Vec<profiled_spec::Error>),
) -> Vec<Plan> {
    if !mistakes.is_empty() && !is_silenced() {
        for mistake in mistakes {
            say::warn(format_args!("{source}{mistake} ({})", mistake.outcome()));
        }
    }
    allowed(plans)
}

fn allowed(plans: Vec<Plan>) -> Vec<Plan> {
    if plans.is_empty() || !cfg!(feature = "record") || is_silenced() {
        return Vec::new();
    }
    if !cfg!(recording) {
        say::warn(format_args!(
            "nothing is recorded: there are no collectors for this target"
        ));
    }
    plans
}

fn is_silenced() -> bool {
    spec_from_environment().is_some_and(|spec| profiled_spec::is_off(&spec))
}

fn spec_from_environment() -> Option<String> {
    #[cfg(recording)]
    if crate::sys::os::is_privileged() {
        return None;
    }
    let spec = env::var_os("PROFILED")?.to_string_lossy().into_owned();
    (!spec.trim().is_empty()).then_some(spec)
}

/// Keeps recordings running. Dropping it ends them, writes their files and prints the summary.
///
/// A guard that is never dropped is ended with the process. In a forked child it does nothing.
#[must_use = "the recording ends when the guard is dropped; bind it with `let _guard = ...`"]
#[derive(Default)]
pub struct Guard {
    #[cfg(recording)]
    recordings: Vec<Arc<Live>>,
}

#[cfg_attr(not(recording), allow(unused_mut, unused_variables))]
impl Guard {
    fn new(plans: Vec<Plan>, strict: bool) -> Result<Self, Error> {
        Ok(Self {
            #[cfg(recording)]
            recordings: recording::start(plans, None, strict)?,
        })
    }

    fn lenient(plans: Vec<Plan>) -> Self {
        Self::new(plans, false)
            .inspect_err(|error| say::warn(format_args!("{error}")))
            .unwrap_or_default()
    }

    /// Writes every file with what has been recorded so far, and goes on recording.
    ///
    /// # Errors
    ///
    /// If a file can't be written. The others still are.
    pub fn flush(&self) -> Result<(), Error> {
        let mut result = Ok(());
        #[cfg(recording)]
        for live in self.recordings.iter().filter(|_| !in_forked_child()) {
            result = apart(|| result.and(live.flush(crate::sink::file::Stage::Unfinished)));
        }
        result.map_err(handed_over)
    }

    /// What has gone wrong so far, in the background too. Each was also printed, once.
    #[must_use]
    pub fn errors(&self) -> Vec<Error> {
        let mut errors = Vec::new();
        #[cfg(recording)]
        for live in self.recordings.iter().filter(|_| !in_forked_child()) {
            let _own = own_work();
            errors.extend(live.errors.list());
        }
        errors
    }

    /// Ends the recordings as dropping does, and gives their profiles, paths and errors.
    ///
    /// # Errors
    ///
    /// If one of the last files can't be written. The others still are. Earlier failures are in
    /// [`Recording::errors`].
    pub fn finish(mut self) -> Result<Recording, Error> {
        let mut recording = Recording::default();
        let mut failure = None;
        #[cfg(recording)]
        self.end(&mut |mut outcome, errors| {
            failure = failure.take().or(outcome.failure.take());
            recording.add(outcome, errors.list());
        });
        failure.map(handed_over).map_or(Ok(recording), Err)
    }

    #[cfg(recording)]
    fn end(&mut self, take: &mut dyn FnMut(recording::Outcome, &crate::error::Errors)) {
        let recordings = std::mem::take(&mut self.recordings);
        if in_forked_child() || recordings.capacity() == 0 {
            return std::mem::forget(recordings);
        }
        apart(|| {
            recordings
                .into_iter()
                .for_each(|live| take(recording::finish(&live), &live.errors))
        });
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        #[cfg(recording)]
        self.end(&mut |_, _| {});
    }
}

impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guard").finish_non_exhaustive()
    }
}
