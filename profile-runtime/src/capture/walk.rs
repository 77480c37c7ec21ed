//! What a look at a thread finds.

/// The most frames that a walk keeps.
pub(super) const MAX_FRAMES: usize = 512;

/// In the place of an address, stands for frames that are left out.
pub const OMITTED: u64 = 0xff1;
/// The same, for frames whose addresses the stack also has nearer to its leaf.
pub const RECURSION: u64 = 0xff2;

/// A stack, leaf first. Callers' addresses point into their call instructions.
#[derive(Clone, Copy)]
pub struct Walk<'a> {
    pub frames: &'a [u64],
    /// Whether it reaches the thread's root.
    pub complete: bool,
    /// See [`crate::sys::module_map::ModuleMap`].
    pub generation: u32,
}

impl Walk<'_> {
    /// No stack could be had.
    pub const NONE: Self = Self {
        frames: &[],
        complete: false,
        generation: 0,
    };
    /// The thread was doing the profiler's work.
    pub const OWN_WORK: Self = Self {
        complete: true,
        ..Self::NONE
    };
}

/// What a thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Activity {
    /// On a processor, or ready for one.
    Running,
    /// On a lock, channel, condvar or join.
    Waiting,
    Sleeping,
    Io,
    /// The kernel would not tell.
    Unknown,
}

impl Activity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Sleeping => "sleeping",
            Self::Io => "io",
            Self::Unknown => "unknown",
        }
    }
}

/// The thread has exited, or the process has changed its user and may no longer look.
pub struct Unreadable;
