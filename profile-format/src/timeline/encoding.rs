//! What a timeline asks of a file format.

use std::ops::Range;

use super::Edge;
use super::stacks::Stack;

/// A row of the timeline whose slices nest, and arrive in the order of time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Track {
    /// A thread's calls.
    Thread(u32),
    /// Futures of one mark. No two lanes of a timeline have the same number.
    Lane { lane: u64, mark: u32 },
}

/// A quantity of the whole process.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Counter {
    Live,
    Resident,
    Lost,
}

impl Counter {
    pub(super) const ALL: [Self; 3] = [Self::Live, Self::Resident, Self::Lost];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Live => "live heap",
            Self::Resident => "resident memory",
            Self::Lost => "lost events",
        }
    }

    pub(super) fn is_bytes(self) -> bool {
        self != Self::Lost
    }
}

/// One file format. Each method appends whole events to `out`.
pub(super) trait Encoding: Send {
    /// What every file starts with.
    fn header(&mut self, out: &mut Vec<u8>);

    /// From here on, nothing written may rely on anything before it but the header and threads.
    fn forget(&mut self);

    /// How many things [`Encoding::forget`] would free.
    fn remembered(&self) -> usize;

    /// Comes before the thread's events.
    fn thread(&mut self, out: &mut Vec<u8>, tid: u32, name: &str);

    fn edges(&mut self, out: &mut Vec<u8>, track: Track, edges: &[Edge]);

    /// A thread's waits don't overlap, but come in any order.
    fn wait(&mut self, out: &mut Vec<u8>, thread: (u32, &str), ns: Range<u64>, stack: Stack<'_>);

    fn sample(&mut self, out: &mut Vec<u8>, tid: u32, ns: u64, stack: Stack<'_>);

    fn counter(&mut self, out: &mut Vec<u8>, counter: Counter, ns: u64, value: u64);
}

/// The name of a thread's track of waits.
pub(super) fn waits_of(thread: &str) -> String {
    format!("{thread} waits").trim_start().into()
}
