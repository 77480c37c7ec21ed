//! Describes how a workload is to be run.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

use crate::build::{self, Build};
use crate::run::{Run, Running};

const NOBODY: u32 = 65534;

/// A binary of `tests/programs`, with its arguments and a fresh working directory.
///
/// Clones share the directory, as do repeated runs.
#[derive(Clone)]
pub struct Program {
    name: String,
    build: Build,
    features: String,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    timeout: Duration,
    non_root: bool,
    home: Arc<Home>,
}

/// A temporary directory, removed when the last program or run that uses it is dropped.
pub(crate) struct Home {
    root: TempDir,
    pub(crate) work: PathBuf,
}

impl Program {
    /// The binary `tests/programs/src/bin/<name>`, in a default release build.
    pub fn new(name: &str) -> Self {
        let root = TempDir::with_prefix("profiled-test-").unwrap();
        let work = root.path().join("work");
        fs::create_dir(&work).unwrap();
        Program {
            name: name.into(),
            build: Build::default(),
            features: "record".into(),
            args: Vec::new(),
            env: Vec::new(),
            timeout: Duration::from_secs(180),
            non_root: false,
            home: Arc::new(Home { root, work }),
        }
    }

    /// Chooses another build.
    pub fn build(mut self, build: Build) -> Self {
        self.build = build;
        self
    }

    /// Replaces the cargo features, `record` by default: `""`, or `"record,profiled/push"`.
    /// Each distinct set compiles the runtime again.
    pub fn features(mut self, features: &str) -> Self {
        self.features = features.into();
        self
    }

    /// Adds an argument. The first names the scenario.
    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.args.push(arg.as_ref().into());
        self
    }

    /// Adds several arguments.
    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        args.into_iter().fold(self, Self::arg)
    }

    /// Sets an environment variable. `PROFILED` and `RUST_BACKTRACE` are not inherited.
    pub fn env(mut self, key: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.push((key.as_ref().into(), value.as_ref().into()));
        self
    }

    /// How long the program may live before it counts as hung. Three minutes by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Runs as `nobody` if the tests run as root.
    pub fn non_root(mut self) -> Self {
        // SAFETY: `geteuid` has no preconditions.
        self.non_root = unsafe { libc::geteuid() } == 0;
        self
    }

    /// Compiles `tests/programs/plugin.c` into the working directory, for `programs::plugin`.
    pub fn with_plugin(self) -> Self {
        let mut cc = Command::new("cc");
        cc.args(["-O1", "-shared", "-fPIC", "-pthread", "-o"]);
        cc.arg(self.path("plugin.so"));
        cc.arg(build::root().join("tests/programs/plugin.c"));
        assert!(cc.status().unwrap().success());
        self
    }

    /// A path inside the working directory, to prepare files before the run.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.home.work.join(name)
    }

    /// Builds the binary if need be, and gives its path.
    pub fn binary(&self) -> PathBuf {
        build::binary(&self.name, self.build, &self.features)
    }

    /// Runs to the end, and asserts success. For other endings, use `spawn().wait()`.
    #[track_caller]
    pub fn run(&self) -> Run {
        let run = self.spawn().wait();
        assert!(run.status.success(), "`{}`: {}", self.name, run.status);
        run
    }

    /// Starts the program and leaves it running.
    pub fn spawn(&self) -> Running {
        let mut command = if self.non_root {
            self.command_for_nobody()
        } else {
            Command::new(self.binary())
        };
        command.args(&self.args).current_dir(&self.home.work);
        command.env_remove("PROFILED").env_remove("RUST_BACKTRACE");
        command.envs(self.env.iter().cloned());
        Running::start(command, self.home.clone(), self.timeout)
    }

    /// The target directory may be closed to other users, so `nobody` runs a copy.
    fn command_for_nobody(&self) -> Command {
        let root = self.home.root.path();
        let copy = root.join(&self.name);
        // Were the copy written from here, a concurrent fork would inherit it open: ETXTBSY.
        let mut install = Command::new("install");
        let status = install.arg(self.binary()).arg(&copy).status();
        assert!(status.unwrap().success());
        fs::set_permissions(root, Permissions::from_mode(0o755)).unwrap();
        std::os::unix::fs::chown(&self.home.work, Some(NOBODY), Some(NOBODY)).unwrap();
        let mut command = Command::new(copy);
        command.uid(NOBODY).gid(NOBODY);
        command
    }
}
