//! What a tap held at one moment.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use profiled_format::{MarkStats, MemoryPoint, Profile, SAMPLES_LOST, SAMPLES_TAKEN, ValueType};
use profiled_spec::{Kind, Period};

use super::profile;
use super::rows::{Detail, Row, Rows};
use super::symbols::Names;
use super::waits::is_lock_function;
use crate::thread_state::own_work;

/// Holds no lock, and no names yet.
pub struct Snapshot {
    pub(super) kinds: Vec<(Kind, Rows)>,
    pub(super) marks: Vec<MarkStats>,
    pub(super) memory: Vec<MemoryPoint>,
    pub(super) began: SystemTime,
    pub(super) elapsed: Duration,
    pub(super) lost: u64,
    pub(super) period_ns: u64,
    pub(super) rate: u64,
    pub(super) engine: Option<&'static str>,
}

impl Snapshot {
    pub(super) fn rows(&self, kind: Kind) -> Option<&Rows> {
        self.kinds.iter().find(|it| it.0 == kind).map(|it| &it.1)
    }

    /// `None` for a kind that the tap did not collect, or that is no profile.
    pub fn profile(&self, kind: Kind, symbols: bool) -> Option<Profile> {
        let (_own, rows) = (own_work(), self.rows(kind)?);
        let info = kind.info().profile.as_ref()?;
        let types = Vec::from_iter(info.sample_types.iter().map(|it| (it.name, it.unit)));
        let ((name, unit), period) = match info.period {
            Period::Time => ((info.default_type.name, "nanoseconds"), self.period_ns),
            Period::Bytes => (("space", "bytes"), self.rate),
            Period::Event => (types[0], 1),
        };
        let mut comments = vec![format!("{SAMPLES_TAKEN}{}", rows.samples)];
        comments.extend((self.lost != 0).then(|| format!("{SAMPLES_LOST}{}", self.lost)));
        comments.extend(
            self.engine
                .filter(|_| kind == Kind::Cpu)
                .map(|it| format!("engine: {it}")),
        );
        let rows = match kind {
            Kind::Lock => of_locks(&rows.rows, &mut comments),
            _ => rows.rows.iter().collect(),
        };
        let nanos = |duration: Duration| duration.as_nanos() as i64;
        Some(Profile {
            default_sample_type: Some(info.default_type.name.into()),
            period_type: Some(ValueType::new(name, unit)),
            period: period as i64,
            time_nanos: self.began.duration_since(UNIX_EPOCH).map_or(0, nanos),
            duration_nanos: nanos(self.elapsed),
            comments,
            ..profile::build(&types, rows, symbols)
        })
    }

    /// The `time` table, the mark with the most time first.
    pub fn marks(&self) -> &[MarkStats] {
        &self.marks
    }

    /// Memory over time.
    pub fn memory(&self) -> &[MemoryPoint] {
        &self.memory
    }

    /// The real samples that a kind's profile rests on.
    pub fn samples(&self, kind: Kind) -> u64 {
        self.rows(kind).map_or(0, |it| it.samples)
    }

    /// Events of any kind that could not be recorded.
    pub fn lost(&self) -> u64 {
        self.lost
    }

    /// How long the tap collected, pauses left out.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }
}

/// The rows that were waits for a lock. A condvar's futex calls are the same, so only the names of
/// the waiter's functions tell.
fn of_locks<'a>(rows: &'a [Row], comments: &mut Vec<String>) -> Vec<&'a Row> {
    const NAMELESS: &str = "lock leaves out waits in code without symbols, where a lock can't be \
        told from a condvar or a channel; block has them all. Build with `strip = false` to see them";
    let waiter = |row: &'a Row| match &row.detail {
        Detail::Waiter(stack) => Some(&**stack),
        _ => None,
    };
    let (names, mut nameless) = (Names::of(rows.iter().filter_map(waiter)), false);
    let is_lock = |row: &&'a Row| {
        let Some(waiter) = waiter(row) else {
            return true;
        };
        let mut frames = waiter
            .frames
            .iter()
            .map(|&it| names.at(it, waiter.head.generation))
            .peekable();
        nameless |= frames.peek().is_some_and(|it| it.is_empty());
        frames.flatten().any(|it| is_lock_function(&it.name))
    };
    let rows = rows.iter().filter(is_lock).collect();
    comments.push("each wait is charged to the lock's holder".into());
    if nameless {
        static SAID: std::sync::Once = std::sync::Once::new();
        SAID.call_once(|| crate::say::warn(format_args!("{NAMELESS}")));
        comments.push(NAMELESS.into());
    }
    rows
}
