//! The things that a recording can hold, and their names.

use std::fmt;

/// One thing that a recording holds or does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// On-CPU stacks.
    Cpu,
    /// Allocated, live and peak heap by stack.
    Mem,
    /// Time that waiters lost, charged to the stack that released the lock.
    Lock,
    /// Time spent waiting, charged to the waiter.
    Block,
    /// Elapsed time by stack, running or not.
    Wall,
    /// Every thread's state and stack, and the unfinished marked futures.
    Threads,
    /// Calls, latency and allocations of each mark.
    Time,
    /// A timeline of marks, samples, waits and memory.
    Trace,
    /// A line of memory totals each second or period.
    Memstats,
    /// One HTML page of all that the recording holds.
    Report,
    /// The `/debug/pprof/` server.
    Web,
    /// Each period sent to Pyroscope.
    Push,
}

/// The kinds in declaration order, then the aliases.
pub(crate) const NAMES: &[(&str, Kind)] = &[
    ("cpu", Kind::Cpu),
    ("mem", Kind::Mem),
    ("lock", Kind::Lock),
    ("block", Kind::Block),
    ("wall", Kind::Wall),
    ("threads", Kind::Threads),
    ("time", Kind::Time),
    ("trace", Kind::Trace),
    ("memstats", Kind::Memstats),
    ("report", Kind::Report),
    ("web", Kind::Web),
    ("push", Kind::Push),
    ("memory", Kind::Mem),
    ("ram", Kind::Mem),
    ("heap", Kind::Mem),
    ("allocs", Kind::Mem),
    ("mutex", Kind::Lock),
    ("goroutine", Kind::Threads),
    ("www", Kind::Web),
];

impl Kind {
    /// The kinds that give a profile of stacks.
    pub const PROFILES: &[Self] = &[
        Self::Cpu,
        Self::Mem,
        Self::Lock,
        Self::Block,
        Self::Wall,
        Self::Threads,
    ];

    /// What the word `all` stands for.
    pub(crate) const IN_ALL: &[Self] = &[
        Self::Cpu,
        Self::Mem,
        Self::Lock,
        Self::Block,
        Self::Wall,
        Self::Time,
        Self::Trace,
        Self::Report,
    ];

    /// The kind's own name, as in a spec and in default file names.
    #[must_use]
    pub fn name(self) -> &'static str {
        NAMES[self as usize].0
    }

    /// The kind with this name or alias, in any letter case.
    #[must_use]
    pub fn from_name(name: &str) -> Option<Self> {
        let found = NAMES.iter().find(|(it, _)| it.eq_ignore_ascii_case(name));
        found.map(|(_, kind)| *kind)
    }

    /// Whether this is one of [`Kind::PROFILES`].
    #[must_use]
    pub fn is_profile(self) -> bool {
        Self::PROFILES.contains(&self)
    }

    /// Whether the kind's target is a path. That of `web` and `push` is an address.
    #[must_use]
    pub fn takes_path(self) -> bool {
        !matches!(self, Self::Web | Self::Push)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
