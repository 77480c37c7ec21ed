//! A profile of each criterion benchmark.

use std::path::Path;

use profiled_spec::Config;

use crate::{Guard, say};

/// Records each benchmark that criterion runs with `--profile-time`.
///
/// The files go to the benchmark's own `profile` directory under `target/criterion`, unless the
/// spec has absolute targets.
///
/// ```
/// # use profiled_runtime as profiled;
/// let criterion = criterion::Criterion::default()
///     .with_profiler(profiled::CriterionProfiler::new("cpu,report"));
/// ```
pub struct CriterionProfiler {
    config: Config,
    guard: Option<Guard>,
}

impl CriterionProfiler {
    /// Takes a spec or a [`Config`]. A mistake in it is printed, and the benchmarks still run.
    pub fn new(config: impl Into<Config>) -> Self {
        Self {
            config: config.into(),
            guard: None,
        }
    }
}

impl criterion::profiler::Profiler for CriterionProfiler {
    fn start_profiling(&mut self, _benchmark: &str, directory: &Path) {
        self.guard = crate::guard::start_in(&self.config, directory)
            .inspect_err(|error| say::warn(format_args!("{error}")))
            .ok();
    }

    fn stop_profiling(&mut self, _benchmark: &str, _directory: &Path) {
        self.guard = None;
    }
}
