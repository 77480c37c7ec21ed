//! The table of kinds: all that is said of a kind outside its collector.

use std::fmt;

use crate::kind_info::{
    Endpoint, FileInfo, KindInfo, Period, ProfileInfo, SampleType as Type, Scrape,
};

/// Makes [`Kind`] and its lists from the table, so that none of them can miss a kind.
macro_rules! kinds {
    (
        profiles { $($(#[$doc:meta])* $profile:ident $info:tt)* }
        others { $($(#[$other_doc:meta])* $other:ident $other_info:tt)* }
    ) => {
        /// One thing that a recording holds or does.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Kind {
            $($(#[$doc])* $profile,)*
            $($(#[$other_doc])* $other,)*
        }

        impl Kind {
            /// The kinds that give a profile of stacks.
            pub const PROFILES: &[Self] = &[$(Self::$profile),*];

            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$profile,)* $(Self::$other),*];

            /// The kind's row of the table, for the profiler's own crates.
            #[doc(hidden)]
            #[must_use]
            pub const fn info(self) -> &'static KindInfo {
                match self {
                    $(Self::$profile => &const { KindInfo $info },)*
                    $(Self::$other => &const { KindInfo $other_info },)*
                }
            }
        }

        const _: () = assert!(
            $(Kind::$profile.info().profile.is_some() &&)* $(Kind::$other.info().profile.is_none())&&*
        );
    };
}

kinds! {
    profiles {
        /// On-CPU stacks.
        Cpu {
            name: "cpu", aliases: &[], title: "CPU", in_all: true, is_portable: true,
            needs_thread: false, options: &["hz", "symbols"],
            file: pprof_file("_cpu.pprof", "cpu"),
            profile: Some(ProfileInfo {
                sample_types: &[Type::SAMPLES, Type::CPU],
                default_type: Type::CPU, period: Period::Time,
                scrape: Scrape::Interval, push_name: "process_cpu",
                endpoints: &[endpoint("profile", "Where CPU time goes")],
                headline: "{total} in {samples}",
                when_empty: "no samples",
                place_title: Some("called from"),
            }),
        }
        /// Allocated, live and peak heap by stack.
        Mem {
            name: "mem", aliases: &["memory", "ram", "heap", "allocs"], title: "Memory",
            in_all: true, is_portable: true,
            needs_thread: false, options: &["rate", "symbols"],
            file: pprof_file("_mem.pprof", "mem"),
            profile: Some(ProfileInfo {
                sample_types: &[
                    Type::ALLOC_OBJECTS, Type::ALLOC_SPACE,
                    Type::INUSE_OBJECTS, Type::INUSE_SPACE, Type::PEAK_SPACE,
                ],
                default_type: Type::ALLOC_SPACE, period: Period::Bytes,
                scrape: Scrape::Cumulative, push_name: "memory",
                endpoints: &[
                    Endpoint {
                        opens_on: Some(Type::INUSE_SPACE),
                        ..endpoint("heap", "Memory that is still live")
                    },
                    endpoint("allocs", "All that has been allocated"),
                ],
                headline: "{total} allocated",
                when_empty: "no samples; `rate=1` records every allocation",
                place_title: Some("allocated by"),
            }),
        }
        /// Time that waiters lost, charged to the stack that released the lock.
        Lock {
            name: "lock", aliases: &["mutex"], title: "Locks", in_all: true, is_portable: false,
            needs_thread: false, options: &["min_wait", "symbols"],
            file: pprof_file("_lock.pprof", "lock"),
            profile: Some(ProfileInfo {
                sample_types: &[Type::CONTENTIONS, Type::DELAY],
                default_type: Type::DELAY, period: Period::Event,
                scrape: Scrape::Cumulative, push_name: "mutex",
                endpoints: &[endpoint("mutex", "Who held the locks that others waited for")],
                headline: "{total} lost in {waits}",
                when_empty: "no contention",
                place_title: Some("held by"),
            }),
        }
        /// Time spent waiting, charged to the waiter.
        Block {
            name: "block", aliases: &[], title: "Blocked", in_all: true, is_portable: false,
            needs_thread: false, options: &["min_wait", "symbols"],
            file: pprof_file("_block.pprof", "block"),
            profile: Some(ProfileInfo {
                sample_types: &[Type::CONTENTIONS, Type::DELAY],
                default_type: Type::DELAY, period: Period::Event,
                scrape: Scrape::Cumulative, push_name: "block",
                endpoints: &[endpoint("block", "Who waited, on locks, channels and joins")],
                headline: "{total} in {waits}",
                when_empty: "no waits",
                place_title: Some("waiting in"),
            }),
        }
        /// Elapsed time by stack, running or not.
        Wall {
            name: "wall", aliases: &[], title: "Wall", in_all: true, is_portable: false,
            needs_thread: true, options: &["hz", "symbols"],
            file: pprof_file("_wall.pprof", "wall"),
            profile: Some(ProfileInfo {
                sample_types: &[Type::SAMPLES, Type::WALL],
                default_type: Type::WALL, period: Period::Time,
                scrape: Scrape::Interval, push_name: "wall",
                endpoints: &[endpoint("wall", "Where elapsed time goes")],
                headline: "{total} over all threads, in {samples}",
                when_empty: "no samples",
                place_title: Some("spent in"),
            }),
        }
        /// Every thread's state and stack, and the unfinished marked futures.
        Threads {
            name: "threads", aliases: &["goroutine"], title: "Threads",
            in_all: false, is_portable: false,
            needs_thread: true, options: &["symbols"],
            file: pprof_file("_threads.pprof", "threads"),
            profile: Some(ProfileInfo {
                sample_types: &[Type::THREADS],
                default_type: Type::THREADS, period: Period::Event,
                scrape: Scrape::Instant, push_name: "goroutine",
                endpoints: &[endpoint("goroutine", "Every thread and unfinished future")],
                headline: "{total} at the end",
                when_empty: "0 at the end",
                place_title: None,
            }),
        }
    }
    others {
        /// Calls, latency and allocations of each mark.
        Time {
            name: "time", aliases: &[], title: "Time", in_all: true, is_portable: true,
            needs_thread: false, options: &["exact"],
            file: Some(FileInfo {
                suffix: "_time.json", short_suffix: "time.json", needs_target: true,
                refuses: &["svg", "html", "folded", "pprof"], suggests: ".json or .txt",
            }),
            profile: None,
        }
        /// A timeline of marks, samples, waits and memory.
        Trace {
            name: "trace", aliases: &[], title: "Trace", in_all: true, is_portable: true,
            needs_thread: true, options: &["hz", "rate", "min_wait", "exact", "max_size", "symbols"],
            file: Some(FileInfo {
                suffix: ".trace", short_suffix: "trace", needs_target: false,
                refuses: &["svg", "html", "folded", "pprof", "txt"], suggests: ".trace or .json",
            }),
            profile: None,
        }
        /// A line of memory totals each second or period.
        Memstats {
            name: "memstats", aliases: &[], title: "Memory totals",
            in_all: false, is_portable: true,
            needs_thread: true, options: &["rate"],
            file: Some(FileInfo {
                suffix: "_memstats.jsonl", short_suffix: "memstats.jsonl", needs_target: true,
                refuses: &["svg", "html", "folded", "pprof"], suggests: ".jsonl",
            }),
            profile: None,
        }
        /// One HTML page of all that the recording holds.
        Report {
            name: "report", aliases: &[], title: "Report", in_all: true, is_portable: true,
            needs_thread: false, options: &[],
            file: Some(FileInfo {
                suffix: ".html", short_suffix: "html", needs_target: false,
                refuses: &["svg", "folded", "pprof", "txt", "json"], suggests: ".html",
            }),
            profile: None,
        }
        /// The `/debug/pprof/` server.
        Web {
            name: "web", aliases: &["www"], title: "Web", in_all: false, is_portable: true,
            needs_thread: true, options: &["hz", "rate", "min_wait", "max_size", "symbols", "cmdline"],
            file: None,
            profile: None,
        }
        /// Each period sent to Pyroscope.
        Push {
            name: "push", aliases: &[], title: "Push", in_all: false, is_portable: true,
            needs_thread: true, options: &["service", "tag", "tenant", "auth_file"],
            file: None,
            profile: None,
        }
    }
}

const fn pprof_file(suffix: &'static str, short_suffix: &'static str) -> Option<FileInfo> {
    Some(FileInfo {
        suffix,
        short_suffix,
        needs_target: false,
        refuses: &[],
        suggests: "",
    })
}

const fn endpoint(name: &'static str, description: &'static str) -> Endpoint {
    Endpoint {
        name,
        opens_on: None,
        description,
    }
}

impl Kind {
    /// The kind's own name, as in a spec and in default file names.
    #[must_use]
    pub fn name(self) -> &'static str {
        self.info().name
    }

    /// Its name, then its aliases.
    pub(crate) fn names(self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name()).chain(self.info().aliases.iter().copied())
    }

    /// The kind with this name or alias, in any letter case.
    #[must_use]
    pub fn from_name(name: &str) -> Option<Self> {
        let mut kinds = Self::ALL.iter().copied();
        kinds.find(|kind| kind.names().any(|it| it.eq_ignore_ascii_case(name)))
    }

    /// Whether this is one of [`Kind::PROFILES`].
    #[must_use]
    pub fn is_profile(self) -> bool {
        self.info().profile.is_some()
    }

    /// Whether the kind's target is a path. That of `web` and `push` is an address.
    #[must_use]
    pub fn takes_path(self) -> bool {
        self.info().file.is_some()
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Each of [`Kind::PROFILES`], with what the table says of its profile.
pub fn profiles() -> impl Iterator<Item = (Kind, &'static ProfileInfo)> {
    let kinds = Kind::PROFILES.iter();
    kinds.filter_map(|&kind| Some((kind, kind.info().profile.as_ref()?)))
}
