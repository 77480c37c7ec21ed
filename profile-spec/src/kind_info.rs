//! The columns of the table of kinds. No column has a default, so a new kind fills in each.

/// What the spec, the outputs and the command know of a kind.
#[derive(Debug)]
pub struct KindInfo {
    /// Its name in a spec.
    pub name: &'static str,
    /// The other names that a spec may use.
    pub aliases: &'static [&'static str],
    /// The heading of its section of the summary, and of its card on the page.
    pub title: &'static str,
    /// Whether the word `all` includes it.
    pub in_all: bool,
    /// Whether the collectors of macOS and Windows can record it.
    pub is_portable: bool,
    /// Whether it has work to do while the program sleeps.
    pub needs_thread: bool,
    /// The options that act on it, of those that don't suit every recording.
    pub options: &'static [&'static str],
    /// `None` if its target is an address.
    pub file: Option<FileInfo>,
    /// `None` if it gives no profile of stacks.
    pub profile: Option<ProfileInfo>,
}

/// A kind's file.
#[derive(Debug)]
pub struct FileInfo {
    /// The end of the default name, after `{exe}_profile`.
    pub suffix: &'static str,
    /// The end of the default name under `prefix=`, after `<prefix>.<pid>.`.
    pub short_suffix: &'static str,
    /// Whether the file is written only where the spec gives a target.
    pub needs_target: bool,
    /// The extensions of the formats that it can't be written in.
    pub refuses: &'static [&'static str],
    /// The extensions to suggest in their place.
    pub suggests: &'static str,
}

/// A kind's profile of stacks.
#[derive(Debug)]
pub struct ProfileInfo {
    /// The values of each sample, in order.
    pub sample_types: &'static [SampleType],
    /// The one that viewers open on.
    pub default_type: SampleType,
    /// What lies between two samples.
    pub period: Period,
    /// The time that a scrape covers.
    pub scrape: Scrape,
    /// Its paths under `/debug/pprof/`.
    pub endpoints: &'static [Endpoint],
    /// Its `__name__` in Pyroscope.
    pub push_name: &'static str,
    /// The summary's line of totals. `{total}` is that of the default type, and `{samples}` and
    /// `{waits}` are counts with their nouns.
    pub headline: &'static str,
    /// The line in its place where the profile has no samples.
    pub when_empty: &'static str,
    /// What a stack did to be in the profile, as a column's title. `None` if places aren't ranked.
    pub place_title: Option<&'static str>,
}

/// One value of a sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SampleType {
    /// Its name in a file.
    pub name: &'static str,
    /// Its name for `web` and `push`, whose readers expect Go's. `None` if Go has no such type.
    pub go_name: Option<&'static str>,
    /// `count`, `bytes` or `nanoseconds`.
    pub unit: &'static str,
    /// Its title in a menu.
    pub title: &'static str,
    /// Its title above a column of the summary.
    pub column: &'static str,
}

/// What lies between two samples of a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    /// The time that `hz` sets, of the default sample type.
    Time,
    /// The bytes that `rate` sets.
    Bytes,
    /// One of what the first sample type counts.
    Event,
}

/// The time that a request to an endpoint covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scrape {
    /// The next `seconds`, which are recorded for that request alone.
    Interval,
    /// All since the server began, or with `seconds` the difference.
    Cumulative,
    /// One moment.
    Instant,
}

/// A path under `/debug/pprof/`.
#[derive(Debug)]
pub struct Endpoint {
    /// The path's last part.
    pub name: &'static str,
    /// The sample type that its profile opens on, if not the kind's default.
    pub opens_on: Option<SampleType>,
    /// What the index page says of it.
    pub description: &'static str,
}

impl SampleType {
    /// Samples taken, at the rate that was asked.
    pub const SAMPLES: Self = Self::new("samples", "count", "Samples", "samples");
    /// Time on a CPU.
    pub const CPU: Self = Self::new("cpu", "nanoseconds", "CPU time", "time");
    /// Elapsed time.
    pub const WALL: Self = Self::new("wall", "nanoseconds", "Elapsed time", "time");
    /// Blocks allocated.
    pub const ALLOC_OBJECTS: Self = Self::new("alloc_objects", "count", "Allocations", "objects");
    /// Bytes allocated.
    pub const ALLOC_SPACE: Self = Self::new("alloc_space", "bytes", "Allocated bytes", "allocated");
    /// Blocks not yet freed.
    pub const INUSE_OBJECTS: Self = Self::new("inuse_objects", "count", "Live objects", "objects");
    /// Bytes not yet freed.
    pub const INUSE_SPACE: Self = Self::new("inuse_space", "bytes", "Live bytes", "live");
    /// Bytes that were live at the heap's peak.
    pub const PEAK_SPACE: Self = Self {
        go_name: None,
        ..Self::new("peak_space", "bytes", "Live bytes at the peak", "at peak")
    };
    /// The number of waits.
    pub const CONTENTIONS: Self = Self::new("contentions", "count", "Waits", "waits");
    /// The time that they took.
    pub const DELAY: Self = Self::new("delay", "nanoseconds", "Time waited", "time");
    /// Threads and unfinished futures.
    pub const THREADS: Self = Self {
        go_name: Some("goroutine"),
        ..Self::new("threads", "count", "Threads", "threads")
    };

    pub(crate) const fn new(
        name: &'static str,
        unit: &'static str,
        title: &'static str,
        column: &'static str,
    ) -> Self {
        Self {
            name,
            go_name: Some(name),
            unit,
            title,
            column,
        }
    }
}
