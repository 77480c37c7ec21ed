//! What a subscription held at one moment.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use profiled_format::{
    KIND, MarkStats, MemoryPoint, Profile, SAMPLES_AT_PEAK, SAMPLES_LOST, SAMPLES_TAKEN, ValueType,
};
use profiled_spec::{Kind, Period};

use super::profile;
use super::rows::{Row, Rows};
use crate::thread_state::own_work;

/// Begins a comment that says why a profile lacks samples.
pub const NOTE: &str = "note: ";

/// Picks the rows of a kind that needs names to tell which count, and may add comments. Also gives
/// the real samples that they rest on.
pub(super) type Filter = for<'a> fn(&'a [Row], &mut Vec<String>) -> (Vec<&'a Row>, u64);

/// Holds no lock, and no names yet.
pub struct Snapshot {
    pub(super) kinds: Vec<(Kind, Rows)>,
    pub(super) filters: Vec<(Kind, Filter)>,
    /// Why a kind lacks samples, where that has been checked.
    pub(super) notes: Vec<(Kind, String)>,
    pub(super) marks: Vec<MarkStats>,
    pub(super) memory: Vec<MemoryPoint>,
    /// How many samples the heap's peak rests on, if only a handful.
    pub(super) few_peak_samples: Option<u64>,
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

    /// `None` for a kind that the subscription did not collect, or that is no profile.
    pub fn profile(&self, kind: Kind, symbols: bool) -> Option<Profile> {
        let (_own, rows) = (own_work(), self.rows(kind)?);
        let info = kind.info().profile.as_ref()?;
        let types = Vec::from_iter(info.sample_types.iter().map(|it| (it.name, it.unit)));
        let ((name, unit), period) = match info.period {
            Period::Time => ((info.default_type.name, "nanoseconds"), self.period_ns),
            Period::Bytes => (("space", "bytes"), self.rate),
            Period::Event => (types[0], 1),
        };
        let notes = self.notes.iter().filter(|it| it.0 == kind);
        let mut comments = Vec::from_iter(notes.map(|it| format!("{NOTE}{}", it.1)));
        comments.extend((self.lost != 0).then(|| format!("{SAMPLES_LOST}{}", self.lost)));
        comments.extend(
            self.engine
                .filter(|_| kind == Kind::Cpu)
                .map(|it| format!("engine: {it}")),
        );
        let mut alike =
            profiled_spec::profiles().filter(|it| it.1.sample_types == info.sample_types);
        comments.extend(alike.nth(1).map(|_| format!("{KIND}{kind}")));
        let at_peak = self.few_peak_samples.filter(|_| kind == Kind::Mem);
        comments.extend(at_peak.map(|it| format!("{SAMPLES_AT_PEAK}{it}")));
        let (rows, samples) = match self.filters.iter().find(|it| it.0 == kind) {
            Some((_, filter)) => filter(&rows.rows, &mut comments),
            None => (rows.rows.iter().collect(), rows.samples),
        };
        comments.insert(0, format!("{SAMPLES_TAKEN}{samples}"));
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

    /// The real samples that a kind's rows rest on, before any filter.
    pub fn samples(&self, kind: Kind) -> u64 {
        self.rows(kind).map_or(0, |it| it.samples)
    }

    /// Events of any kind that could not be recorded.
    pub fn lost(&self) -> u64 {
        self.lost
    }

    /// How long the subscription collected, pauses left out.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }
}
