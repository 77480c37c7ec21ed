//! One recording while it runs: takes each step of its schedule, from its subscription to its sinks.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use profiled_format::units;
use profiled_spec::{Kind, OnLimit, Plan};

use super::calls::Calls;
use super::cpu_budget::CpuBudget;
use super::limit::Limit;
use super::schedule::{Schedule, Step};
use super::sinks::{Closed, Sinks};
use crate::collect::{CollectorConfig, Subscription};
use crate::error::Errors;
use crate::sink::file::{Stage, Written, shown};
use crate::sink::results::Results;
use crate::sink::summary::Summary;
use crate::sys::clock;
use crate::sys::rss_bytes;
use crate::{Error, say};

pub(super) struct Running {
    plan: Plan,
    /// `None` once the recording has ended, or if it is only a server.
    subscription: Option<Subscription>,
    pub sinks: Sinks,
    schedule: Schedule,
    started: Instant,
    /// The calls of the function that owns the recording.
    calls: Option<&'static Calls>,
    limit: Option<Limit>,
    in_period: bool,
    periods: u64,
    /// The CPU time that checkpoints may spend: with names, and with addresses only.
    named: CpuBudget,
    bare: CpuBudget,
    /// Whether a checkpoint has looked up names.
    has_named: bool,
    /// The last period, unless a later one is under way.
    last: Option<Results>,
    closed: Closed,
}

/// What the writer is to do after a step.
pub(super) enum Next {
    /// Come back after so long, or only when woken.
    Wait(Option<Duration>),
    /// End this recording.
    End,
    /// End every recording and abort, while the allocation that passed this limit waits.
    Abort(Limit),
}

/// What an ended recording holds.
#[derive(Default)]
pub(crate) struct Outcome {
    pub results: Option<Results>,
    pub files: Vec<Written>,
    pub trace: Vec<u8>,
    /// Why a file of the last period is missing.
    pub failure: Option<Error>,
}

impl Running {
    pub(super) fn start(
        plan: Plan,
        mut sinks: Sinks,
        calls: Option<&'static Calls>,
        errors: &Errors,
    ) -> Result<Self, Error> {
        let sink = sinks.open(&plan);
        let mut kinds = plan.kinds();
        kinds.retain(|&kind| kind.takes_path() && (kind != Kind::Trace || sink.is_some()));
        let mut config = CollectorConfig::new(&plan, kinds.iter().copied());
        if let Some(calls) = calls {
            config.scope = calls.scope(plan.scope);
        }
        let subscription = (!kinds.is_empty())
            .then(|| Subscription::open(config, sink))
            .transpose();
        let subscription =
            subscription.map_err(|cause| Error::io(format_args!("start recording"), &cause))?;
        let limit = plan
            .mem_limit
            .zip(subscription.as_ref())
            .map(|(limit, subscription)| Limit::watch(limit, subscription));
        let mut running = Self {
            schedule: Schedule::new(&plan, sinks.has_regular_files()),
            limit: limit.and_then(|limit| limit.map_err(|error| errors.report(error)).ok()),
            started: Instant::now(),
            in_period: plan.delay.is_zero(),
            plan,
            subscription,
            sinks,
            calls,
            periods: 0,
            named: CpuBudget::new(Duration::from_millis(250), 100),
            bare: CpuBudget::new(Duration::from_secs(1), 50),
            has_named: false,
            last: None,
            closed: Closed::default(),
        };
        match &running.subscription {
            // The subscription has begun, and the files have their first names.
            _ if running.in_period => drop(running.schedule.step(Duration::ZERO)),
            Some(subscription) => subscription.pause(),
            None => {}
        }
        running.say_warnings();
        Ok(running)
    }

    /// Whether there is any work for the writer, now or at the end of the process.
    pub(super) fn needs_writer(&self) -> bool {
        self.subscription.is_some()
            && (self.sinks.has_any() || !self.plan.quiet || self.schedule.next().is_some())
    }

    /// Takes one step, if any is due.
    pub(super) fn tick(&mut self) -> Next {
        if let Some(what) = self.limit.as_ref().and_then(Limit::passed_by) {
            return self.pass_limit(what);
        }
        match self.schedule.step(self.started.elapsed()) {
            Some(Step::Begin) => self.begin(),
            Some(Step::Turn) => {
                self.end_period(false);
                self.sinks.begin_period();
                (self.last, self.in_period) = (None, true);
            }
            Some(Step::Pause) => self.end_period(true),
            Some(Step::End) => return Next::End,
            Some(Step::Checkpoint) => self.checkpoint(),
            Some(Step::MemstatsLine) => self.write_memstats(),
            Some(Step::PollRss)
                if self
                    .limit
                    .as_ref()
                    .is_some_and(|limit| rss_bytes() > Some(limit.bytes)) =>
            {
                return self.pass_limit("the resident set");
            }
            Some(Step::PollRss) | None => {}
        }
        Next::Wait(
            self.schedule
                .next()
                .map(|next| next.saturating_sub(self.started.elapsed())),
        )
    }

    /// Writes every file with what there is so far, and gives their paths.
    pub(super) fn flush(&mut self, stage: Stage) -> Result<Vec<PathBuf>, Error> {
        self.sinks.take_failure();
        let paths = self
            .so_far()
            .map(|results| self.sinks.flush(&results, stage));
        self.sinks
            .take_failure()
            .map_or(Ok(paths.unwrap_or_default()), Err)
    }

    /// Puts the addresses on disk, for when there may be no time to look up their names.
    pub(super) fn save_addresses(&mut self) {
        if let Some(mut results) = self.so_far() {
            results.set_symbols(false);
            self.sinks.checkpoint(&results);
        }
    }

    /// Stops collecting, completes the files and prints the summary.
    pub(super) fn end(mut self, died: bool) -> Outcome {
        self.limit = None;
        self.sinks.take_failure();
        if self.in_period {
            self.write_memstats();
            self.cut();
        }
        let is_server = self.subscription.take().is_none();
        let closed = self
            .sinks
            .end_period(self.last.as_ref().filter(|_| self.in_period));
        if self.in_period || self.periods == 0 {
            self.closed = closed;
        }
        self.sinks.end(&mut self.closed, died);
        if !self.plan.quiet && !is_server {
            let summary = Summary {
                plan: &self.plan,
                owner: self.calls.and_then(Calls::owner),
                periods: self.periods,
                results: self.last.as_ref(),
                trace: self.closed.trace.as_ref(),
                files: &self.closed.files,
            };
            summary.print();
        }
        Outcome {
            results: self.last,
            files: self.closed.files,
            trace: self
                .closed
                .trace
                .map(|trace| trace.bytes)
                .unwrap_or_default(),
            failure: self.sinks.take_failure(),
        }
    }

    fn begin(&mut self) {
        self.sinks.begin_period();
        if let Some(subscription) = &self.subscription {
            // So that the profile's time is that of this period, not of the pause before it.
            drop(subscription.cut());
            subscription.resume();
        }
        (self.last, self.in_period) = (None, true);
    }

    fn end_period(&mut self, pause: bool) {
        if let Some(subscription) = self.subscription.as_ref().filter(|_| pause) {
            subscription.pause();
        }
        self.write_memstats();
        self.cut();
        self.in_period = false;
        self.closed = self.sinks.end_period(self.last.as_ref());
    }

    fn cut(&mut self) {
        self.last = self
            .subscription
            .as_ref()
            .map(|subscription| Results::new(subscription.cut(), &self.plan));
        self.periods += 1;
        self.say_warnings();
    }

    fn so_far(&self) -> Option<Results> {
        let snapshot = self
            .subscription
            .as_ref()
            .filter(|_| self.in_period)?
            .snapshot();
        self.say_warnings();
        Some(Results::new(snapshot, &self.plan))
    }

    fn checkpoint(&mut self) {
        let elapsed = self.started.elapsed();
        let affordable = self.named.is_left(elapsed);
        // Files that have been complete once stay so: they are rewritten in full, or not yet.
        let completed = self.calls.filter(|calls| calls.have_completed());
        if !self.bare.is_left(elapsed)
            || completed.is_some_and(|calls| !affordable || !calls.take_news())
        {
            return;
        }
        let began = cpu_time();
        let Some(mut results) = self.so_far() else {
            return;
        };
        if completed.is_none() && (!affordable || !self.has_named) {
            results.set_symbols(false);
            self.sinks.checkpoint(&results);
        }
        self.bare.spend(cpu_time().saturating_sub(began));
        if !affordable {
            return;
        }
        let began = cpu_time();
        results.set_symbols(self.plan.symbols);
        match completed {
            Some(calls) => drop(self.sinks.flush(&results, calls.stage())),
            None => {
                self.sinks.checkpoint(&results);
                self.sinks.checkpoint_traces();
            }
        }
        // The first lookup of names is not counted: the final write would have to make one anyway.
        if std::mem::replace(&mut self.has_named, true) {
            self.named.spend(cpu_time().saturating_sub(began));
        }
    }

    fn pass_limit(&mut self, what: &str) -> Next {
        self.schedule.stop_polling();
        let Some((mut limit, subscription)) = self.limit.take().zip(self.subscription.as_ref())
        else {
            return Next::Wait(Some(Duration::ZERO));
        };
        limit.reserve = Vec::new();
        let mut results = Results::new(subscription.snapshot(), &self.plan);
        let mut paths = Vec::new();
        // Names take memory, and there may be none left.
        for symbols in [false, self.plan.symbols] {
            results.set_symbols(symbols);
            paths = self.sinks.write_limit(&results);
        }
        let mut message = format!("{what} passed mem_limit ({})", units::bytes(limit.bytes));
        message.extend(paths.iter().map(|path| format!("; wrote {}", shown(path))));
        if self.plan.on_limit == OnLimit::Abort {
            say::warn(format_args!("{message}; aborting"));
            return Next::Abort(limit);
        }
        say::warn(format_args!("{message}"));
        Next::Wait(Some(Duration::ZERO))
    }

    fn write_memstats(&mut self) {
        if let Some(subscription) = &self.subscription {
            self.sinks.write_memstats(&|| subscription.heap());
        }
    }

    fn say_warnings(&self) {
        for warning in self.subscription.iter().flat_map(Subscription::warnings) {
            say::warn(format_args!("{warning}"));
        }
    }
}

fn cpu_time() -> Duration {
    Duration::from_nanos(clock::thread_cpu_ns(0).unwrap_or(0))
}
