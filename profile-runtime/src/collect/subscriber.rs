//! The dispatcher's side of each subscription: its period, and its aggregators.

use std::any::Any;
use std::time::{Duration, SystemTime};

use super::aggregator::{Aggregator, Coverage, Update};
use super::config::CollectorConfig;
use super::demand::Demand;
use super::kinds::{self, heap::Heap, trace::Sink};
use super::snapshot::Snapshot;
use super::sources::waits::Wait;
use crate::mark::mode;
use crate::sys::clock;
use crate::thread_state::gate::Gates;

pub struct Subscriber {
    pub id: u64,
    pub coverage: Coverage,
    aggregators: Vec<Box<dyn Aggregator>>,
    period: Period,
}

struct Period {
    began: SystemTime,
    /// The time spent unpaused, up to `counted_ns`.
    elapsed_ns: u64,
    counted_ns: u64,
    lost: u64,
}

impl Period {
    fn new(counted_ns: u64) -> Self {
        Self {
            began: SystemTime::now(),
            elapsed_ns: 0,
            counted_ns,
            lost: 0,
        }
    }
}

impl Subscriber {
    /// It begins paused.
    pub fn new(id: u64, config: CollectorConfig, sink: Option<Sink>) -> Self {
        Self {
            id,
            aggregators: kinds::aggregators(&config.kinds, sink),
            coverage: Coverage {
                config,
                paused: true,
                active_since: 0,
                waits_since: 0,
                caught_up: 0,
                open_waits: Vec::new(),
            },
            period: Period::new(clock::now_ns()),
        }
    }

    /// What it asks of capture while it isn't paused.
    pub fn demand(&self) -> Demand {
        let recording = Demand {
            marks: mode::RECORDING,
            ..Demand::default()
        };
        let demands = self
            .aggregators
            .iter()
            .map(|it| it.demand(&self.coverage.config));
        demands.fold(recording, Demand::merge)
    }

    #[inline]
    fn update(&mut self, update: &Update<'_>) {
        for aggregator in &mut self.aggregators {
            aggregator.update(&self.coverage, update);
        }
    }

    pub fn heap(&mut self) -> Option<&mut Heap> {
        self.aggregators
            .iter_mut()
            .find_map(|it| (&mut **it as &mut dyn Any).downcast_mut())
    }

    /// Adds a point of memory over time, if one is due or `must` be added.
    pub fn note_memory(&mut self, ns: u64, rss_bytes: u64, must: bool) {
        if !self.coverage.paused
            && let Some(point) = self.heap().and_then(|it| it.add_point(ns, rss_bytes, must))
        {
            self.update(&Update::Memory(point));
        }
    }

    pub fn lose(&mut self, events: u64) {
        if !self.coverage.paused && events != 0 {
            self.period.lost += events;
            self.update(&Update::Lost(events));
        }
    }

    /// Brings all that passes with time up to now. The queue has just been drained.
    pub fn catch_up(&mut self, mut open: Vec<Wait>, sampled_ns: i64) {
        let (ticks, ns) = (clock::ticks(), clock::now_ns());
        let passed = ns - std::mem::replace(&mut self.period.counted_ns, ns);
        self.period.elapsed_ns += if self.coverage.paused { 0 } else { passed };
        open.retain(|it| self.coverage.covers(it.context.tid, it.context.gates));
        let opened = self.coverage.config.scope.opened();
        open.iter_mut()
            .for_each(|it| (it.start, it.end) = (it.start.max(opened), ticks));
        (self.coverage.caught_up, self.coverage.open_waits) = (ticks, open);
        self.update(&Update::CaughtUp { sampled_ns });
    }

    /// Follows [`Subscriber::catch_up`].
    pub fn set_paused(&mut self, paused: bool) {
        self.update(&Update::SetPaused(paused));
        if std::mem::replace(&mut self.coverage.paused, paused) && !paused {
            self.coverage.active_since = clock::ticks();
            self.coverage.waits_since = self.coverage.active_since;
            if self.period.elapsed_ns == 0 {
                self.period.began = SystemTime::now();
            }
        }
    }

    /// Follows [`Subscriber::catch_up`]. With `cut`, the next period begins.
    pub fn snapshot(&mut self, cut: bool) -> Snapshot {
        let mut snapshot = Snapshot {
            kinds: Vec::new(),
            filters: Vec::new(),
            notes: Vec::new(),
            marks: Vec::new(),
            memory: Vec::new(),
            few_peak_samples: None,
            began: self.period.began,
            elapsed: Duration::from_nanos(self.period.elapsed_ns),
            lost: self.period.lost,
            period_ns: self.coverage.config.period_ns(),
            rate: self.coverage.config.rate,
            engine: None,
        };
        for aggregator in &mut self.aggregators {
            aggregator.report(&self.coverage, cut, &mut snapshot);
        }
        snapshot.kinds.retain(|it| self.coverage.config.has(it.0));
        if cut {
            self.period = Period::new(self.period.counted_ns);
        }
        snapshot
    }
}

#[derive(Default)]
pub struct Subscribers(pub Vec<Subscriber>);

impl Subscribers {
    pub fn get(&mut self, id: u64) -> &mut Subscriber {
        let found = self.0.iter_mut().find(|it| it.id == id);
        found.expect("a subscription has a subscriber until it is dropped")
    }

    /// What they ask of capture together.
    pub fn demand(&self) -> Demand {
        let demands = self.0.iter().map(|it| match it.coverage.paused {
            true => it.demand().while_paused(),
            false => it.demand(),
        });
        demands.fold(Demand::default(), Demand::merge)
    }

    pub fn update_all(&mut self, update: &Update<'_>) {
        self.0.iter_mut().for_each(|it| it.update(update));
    }

    /// Updates those that cover this thread while these gates are open.
    pub fn update_covering(&mut self, tid: u32, gates: Gates, update: &Update<'_>) {
        let covering = self
            .0
            .iter_mut()
            .filter(|it| it.coverage.covers(tid, gates));
        covering.for_each(|it| it.update(update));
    }
}
