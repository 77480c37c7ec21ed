//! The typed calls of [`Config`]: each adds the item that a spec would have.

use std::{fmt::Display, path::Path, time::Duration};

use crate::item::Item;
use crate::quantity::{duration_text, size_text};
use crate::{Config, Kind, OnLimit, Scope, Signal};

impl Config {
    /// Records `kind` to its default target.
    #[must_use]
    pub fn kind(self, kind: Kind) -> Self {
        self.with(Item::new(kind.name(), None))
    }

    /// Records `kind` to `target`: a path, the address of `web` or the URL of `push`.
    #[must_use]
    pub fn output(self, kind: Kind, target: impl AsRef<Path>) -> Self {
        self.set_path(kind.name(), target.as_ref())
    }

    /// Records [`Kind::Mem`] to a file that opens on live bytes. An empty `target` is the default.
    #[must_use]
    pub fn heap(self, target: impl AsRef<Path>) -> Self {
        self.set_path("heap", target.as_ref())
    }

    /// Puts default and relative targets in this directory.
    #[must_use]
    pub fn dir(self, path: impl AsRef<Path>) -> Self {
        self.set_path("dir", path.as_ref())
    }

    /// Makes the default names `<prefix>.<pid>.cpu`, `<prefix>.<pid>.mem` and so on.
    #[must_use]
    pub fn prefix(self, prefix: impl AsRef<Path>) -> Self {
        self.set_path("prefix", prefix.as_ref())
    }

    /// Whether to write files. Default: yes.
    #[must_use]
    pub fn files(self, on: bool) -> Self {
        self.switch("files", on)
    }

    /// CPU and wall samples a second, 1 to 10,000. Default: 250.
    #[must_use]
    pub fn hz(self, hz: u32) -> Self {
        self.set("hz", &hz)
    }

    /// Mean bytes between heap samples; 1 records every allocation. Default: 512 KiB.
    #[must_use]
    pub fn rate(self, bytes: u64) -> Self {
        self.set("rate", &size_text(bytes))
    }

    /// Records every wait at least this long, and samples shorter ones. Default: 10 µs.
    #[must_use]
    pub fn min_wait(self, wait: Duration) -> Self {
        self.set("min_wait", &duration_text(wait))
    }

    /// Whose work to keep. Default: the whole process's.
    #[must_use]
    pub fn scope(self, scope: Scope) -> Self {
        self.set(
            "scope",
            match scope {
                Scope::Process => &"process",
                Scope::Thread => &"thread",
            },
        )
    }

    /// Whether to time every call of a mark, however hot. Default: no.
    #[must_use]
    pub fn exact(self, on: bool) -> Self {
        self.switch("exact", on)
    }

    /// Records continuously, with new files each period.
    #[must_use]
    pub fn every(self, period: Duration) -> Self {
        self.set("every", &duration_text(period))
    }

    /// Records only this long, of each period.
    #[must_use]
    pub fn duration(self, duration: Duration) -> Self {
        self.set("duration", &duration_text(duration))
    }

    /// Waits this long before the first recording.
    #[must_use]
    pub fn delay(self, delay: Duration) -> Self {
        self.set("delay", &duration_text(delay))
    }

    /// Keeps this many finished periods. Default: 10, or all if the target has `{time}` or `{seq}`.
    #[must_use]
    pub fn keep(self, periods: u32) -> Self {
        self.set("keep", &periods)
    }

    /// Keeps every finished period.
    #[must_use]
    pub fn keep_all(self) -> Self {
        self.set("keep", &"all")
    }

    /// How often to rewrite the pprof files so far; `None` is never. Default: 5 s.
    #[must_use]
    pub fn checkpoint(self, interval: impl Into<Option<Duration>>) -> Self {
        self.set(
            "checkpoint",
            &interval.into().map_or("off".into(), duration_text),
        )
    }

    /// Caps one trace, keeping the newest events. Default: 256 MiB.
    #[must_use]
    pub fn max_size(self, bytes: u64) -> Self {
        self.set("max_size", &size_text(bytes))
    }

    /// Bounds the profiler's own memory. Near the bound, new stacks are shortened. Default: 64 MB.
    #[must_use]
    pub fn max_memory(self, bytes: u64) -> Self {
        self.set("max_memory", &size_text(bytes))
    }

    /// Writes a heap profile at once when the live heap or the resident set passes this size.
    #[must_use]
    pub fn mem_limit(self, bytes: u64) -> Self {
        self.set("mem_limit", &size_text(bytes))
    }

    /// Sets [`mem_limit`](Self::mem_limit) as a share of the cgroup's limit, or else of the machine's memory.
    #[must_use]
    pub fn mem_limit_percent(self, percent: f64) -> Self {
        self.set("mem_limit", &format_args!("{percent}%"))
    }

    /// What follows the profile that the memory limit writes. Default: the program runs on.
    #[must_use]
    pub fn on_limit(self, action: OnLimit) -> Self {
        self.set(
            "on_limit",
            match action {
                OnLimit::Dump => &"dump",
                OnLimit::Abort => &"abort",
            },
        )
    }

    /// Writes the files so far on this signal.
    #[must_use]
    pub fn signal(self, signal: Signal) -> Self {
        self.set(
            "signal",
            match signal {
                Signal::Usr1 => &"USR1",
                Signal::Usr2 => &"USR2",
            },
        )
    }

    /// Whether to write the files on SIGINT and SIGTERM. Default: yes.
    #[must_use]
    pub fn signals(self, on: bool) -> Self {
        self.switch("signals", on)
    }

    /// Whether the program's imports may be redirected. Default: yes.
    #[must_use]
    pub fn hooks(self, on: bool) -> Self {
        self.switch("hooks", on)
    }

    /// Whether files hold names, or only addresses and build IDs. Default: names.
    #[must_use]
    pub fn symbols(self, on: bool) -> Self {
        self.switch("symbols", on)
    }

    /// Whether `web` serves the command line, which may hold secrets. Default: no.
    #[must_use]
    pub fn cmdline(self, on: bool) -> Self {
        self.switch("cmdline", on)
    }

    /// The service name for `push`. Default: the executable's name.
    #[must_use]
    pub fn service(self, name: &str) -> Self {
        self.set("service", &name)
    }

    /// Adds a series label for `push`.
    #[must_use]
    pub fn tag(self, key: &str, value: &str) -> Self {
        self.set(&format!("tag.{key}"), &value)
    }

    /// The tenant for `push`.
    #[must_use]
    pub fn tenant(self, id: &str) -> Self {
        self.set("tenant", &id)
    }

    /// The file that holds the credentials for `push`.
    #[must_use]
    pub fn auth_file(self, path: impl AsRef<Path>) -> Self {
        self.set_path("auth_file", path.as_ref())
    }

    /// Whether to leave out the summary and the "wrote" lines. Errors still print. Default: no.
    #[must_use]
    pub fn quiet(self, on: bool) -> Self {
        self.switch("quiet", on)
    }

    fn switch(self, name: &str, on: bool) -> Self {
        self.set(name, if on { &"on" } else { &"off" })
    }

    fn set(self, name: &str, value: &dyn Display) -> Self {
        self.with(Item::new(name, Some(value.to_string())))
    }

    fn set_path(self, name: &str, path: &Path) -> Self {
        self.with(Item {
            flaw: path.to_str().is_none().then_some("the path must be UTF-8"),
            ..Item::new(name, Some(path.display().to_string()))
        })
    }

    /// Adds `item` to the last recording. An option replaces its earlier value.
    pub(crate) fn with(mut self, item: Item) -> Self {
        if let Some(items) = self.recordings.last_mut() {
            items.retain(|it| it.name != item.name || it.names_kinds());
            items.push(item);
        }
        self
    }
}
