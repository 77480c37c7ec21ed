//! One recording, checked and with its defaults applied.

use std::{fmt, path::PathBuf, time::Duration};

use crate::{Kind, without_credentials};

/// One recording: its outputs and every option.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// What to write or serve, in the order named. A kind may come twice, with different targets.
    pub outputs: Vec<Output>,
    /// Where default and relative targets go; `None` is the current directory.
    pub dir: Option<PathBuf>,
    /// Default names become `<prefix>.<pid>.<kind>`.
    pub prefix: Option<String>,
    /// Whether files are written.
    pub files: bool,
    /// CPU and wall samples a second, 1 to 10,000.
    pub hz: u32,
    /// Mean bytes between heap samples, at least 1.
    pub rate: u64,
    /// Waits at least this long are all recorded; shorter ones are sampled.
    pub min_wait: Duration,
    /// Whose work is kept.
    pub scope: Scope,
    /// Whether every call of a mark is timed, however hot.
    pub exact: bool,
    /// The length of a period, for a continuous recording. Never zero.
    pub every: Option<Duration>,
    /// How long to record, of each period. Never zero, and never more than `every`.
    pub duration: Option<Duration>,
    /// The wait before the first recording.
    pub delay: Duration,
    /// Finished periods kept. The default depends on the target: see [`Plan::keep_for`].
    pub keep: Option<Keep>,
    /// How often the pprof files so far are rewritten; `None` is never. Never zero.
    pub checkpoint: Option<Duration>,
    /// The cap on one trace, in bytes.
    pub max_size: u64,
    /// The bound on the profiler's own memory, in bytes.
    pub max_memory: u64,
    /// The memory use at which a heap profile is written at once.
    pub mem_limit: Option<MemLimit>,
    /// What follows that profile.
    pub on_limit: OnLimit,
    /// The signal on which the files so far are written.
    pub signal: Option<Signal>,
    /// Whether files are written on SIGINT and SIGTERM.
    pub signals: bool,
    /// Whether the program's imports may be redirected.
    pub hooks: bool,
    /// Whether files hold names, or only addresses and build IDs.
    pub symbols: bool,
    /// Whether `web` serves the command line.
    pub cmdline: bool,
    /// The service name for `push`; `None` is the executable's name.
    pub service: Option<String>,
    /// Series labels for `push`. Keys are distinct and match `[A-Za-z][A-Za-z0-9_.]*`.
    pub tags: Vec<(String, String)>,
    /// The tenant for `push`: printable ASCII.
    pub tenant: Option<String>,
    /// The file that holds the credentials for `push`.
    pub auth_file: Option<PathBuf>,
    /// Whether the summary and the "wrote" lines are left out.
    pub quiet: bool,
}

impl Default for Plan {
    /// Every option at its default, and no outputs.
    fn default() -> Self {
        Self {
            outputs: Vec::new(),
            dir: None,
            prefix: None,
            files: true,
            hz: 250,
            rate: 512 << 10,
            min_wait: Duration::from_micros(10),
            scope: Scope::Process,
            exact: false,
            every: None,
            duration: None,
            delay: Duration::ZERO,
            keep: None,
            checkpoint: Some(Duration::from_secs(5)),
            max_size: 256 << 20,
            max_memory: 64_000_000,
            mem_limit: None,
            on_limit: OnLimit::Dump,
            signal: None,
            signals: true,
            hooks: true,
            symbols: true,
            cmdline: false,
            service: None,
            tags: Vec::new(),
            tenant: None,
            auth_file: None,
            quiet: false,
        }
    }
}

impl Plan {
    /// Whether any output is of this kind.
    #[must_use]
    pub fn has(&self, kind: Kind) -> bool {
        self.outputs.iter().any(|output| output.kind == kind)
    }

    /// The kinds of the outputs, each once, in the order named.
    #[must_use]
    pub fn kinds(&self) -> Vec<Kind> {
        let mut kinds = Vec::new();
        for output in &self.outputs {
            if !kinds.contains(&output.kind) {
                kinds.push(output.kind);
            }
        }
        kinds
    }

    /// How many finished periods of `output` are kept: `keep` if given, else all of those that
    /// have names of their own, and ten of the rest.
    #[must_use]
    pub fn keep_for(&self, output: &Output) -> Keep {
        let target = output.target.as_deref().unwrap_or_default();
        let own_names = target.contains("{time}") || target.contains("{seq}");
        let default = if own_names { Keep::All } else { Keep::Last(10) };
        self.keep.unwrap_or(default)
    }

    pub(crate) fn has_any(&self, kinds: &[Kind]) -> bool {
        self.outputs.iter().any(|it| kinds.contains(&it.kind))
    }
}

/// A kind and where it goes.
#[derive(Clone, PartialEq, Eq)]
pub struct Output {
    /// What is recorded.
    pub kind: Kind,
    /// A path whose `{placeholders}` are valid, in lower case and not yet expanded; the address
    /// of `web` (see [`web_address`](crate::web_address)); or the URL of `push`, which is always
    /// there and may hold credentials. `None` is the kind's default.
    pub target: Option<String>,
    /// Whether a heap profile opens on live bytes (it was named `heap`), not on allocated bytes.
    pub live: bool,
    /// Whether the spec did not name it: it is there for `report`, `push`, `mem_limit` or `main`.
    pub implied: bool,
}

impl Output {
    /// `kind` with its default target.
    #[must_use]
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            target: None,
            live: false,
            implied: false,
        }
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Output")
            .field("kind", &self.kind)
            .field("target", &self.target.as_deref().map(without_credentials))
            .field("live", &self.live)
            .field("implied", &self.implied)
            .finish()
    }
}

/// Whose work a recording keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// That of every thread.
    Process,
    /// That of the guard's own thread, or of the function's own calls and polls.
    Thread,
}

/// How many finished periods are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// The newest so many, at least 1.
    Last(u32),
    /// Every one.
    All,
}

/// A limit on the live heap and the resident set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MemLimit {
    /// So many bytes.
    Bytes(u64),
    /// A share, above 0 and up to 100, of the cgroup's limit, or else of the machine's memory.
    Percent(f64),
}

/// What follows the heap profile that passing a [`MemLimit`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnLimit {
    /// The program runs on.
    Dump,
    /// Every file is written, and the program aborts.
    Abort,
}

/// A signal that asks for the files so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// `SIGUSR1`.
    Usr1,
    /// `SIGUSR2`.
    Usr2,
}
