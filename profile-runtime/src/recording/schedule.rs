//! When a recording begins, turns, ends and checkpoints. Time is passed in, counted from its start.
//!
//! Periods lie on a fixed grid, so lateness never adds up. Grid points that were missed, because
//! the process was suspended or a write was slow, are skipped and never made up for.

use std::time::Duration;

use profiled_spec::{Kind, Plan};

/// Early enough that the first checkpoint is on disk within a second.
const FIRST_CHECKPOINT: Duration = Duration::from_millis(500);
const MEMSTATS_LINE: Duration = Duration::from_secs(1);
const RSS_POLL: Duration = Duration::from_millis(250);

/// What falls due.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// Recording starts, after `delay` or a pause.
    Begin,
    /// One period ends as the next begins.
    Turn,
    /// The period's `duration` is over.
    Pause,
    /// The `duration` of a recording without periods is over.
    End,
    Checkpoint,
    MemstatsLine,
    PollRss,
}

pub(super) struct Schedule {
    delay: Duration,
    every: Option<Duration>,
    duration: Option<Duration>,
    recording: bool,
    /// When the recording next begins, turns, pauses or ends.
    change: Option<Duration>,
    checkpoint: Metronome,
    memstats: Metronome,
    rss: Metronome,
}

/// Fires at a fixed interval once started. Without an interval it never does.
struct Metronome {
    interval: Option<Duration>,
    next: Option<Duration>,
}

impl Schedule {
    pub(super) fn new(plan: &Plan, checkpoints: bool) -> Self {
        let stopped = |interval| Metronome {
            interval,
            next: None,
        };
        let line_a_second = plan.has(Kind::Memstats) && plan.every.is_none();
        let mut rss = stopped(plan.mem_limit.map(|_| RSS_POLL));
        rss.start(Duration::ZERO, Duration::MAX);
        Self {
            delay: plan.delay,
            every: plan.every,
            duration: plan.duration.filter(|_| plan.duration != plan.every),
            recording: false,
            change: Some(plan.delay),
            checkpoint: stopped(plan.checkpoint.filter(|_| checkpoints)),
            memstats: stopped(line_a_second.then_some(MEMSTATS_LINE)),
            rss,
        }
    }

    /// When [`Schedule::step`] next has something.
    pub(super) fn next(&self) -> Option<Duration> {
        [
            self.change,
            self.checkpoint.next,
            self.memstats.next,
            self.rss.next,
        ]
        .into_iter()
        .flatten()
        .min()
    }

    /// The step that has been due longest, except that the end of a period makes a checkpoint needless.
    pub(super) fn step(&mut self, now: Duration) -> Option<Step> {
        let due = self.next().filter(|&next| next <= now)?;
        if self.rss.fires(due, now) {
            Some(Step::PollRss)
        } else if self.change.is_some_and(|change| change <= now) {
            self.change(now)
        } else if self.memstats.fires(due, now) {
            Some(Step::MemstatsLine)
        } else {
            self.checkpoint.fires(due, now).then_some(Step::Checkpoint)
        }
    }

    /// The limit has been passed, so there is nothing more to watch for.
    pub(super) fn stop_polling(&mut self) {
        self.rss.next = None;
    }

    fn change(&mut self, now: Duration) -> Option<Step> {
        let next_period = self
            .every
            .map(|every| grid_point_after(now, self.delay, every));
        if self.recording && self.duration.is_none() {
            self.change = next_period;
            self.checkpoint.start(now, Duration::MAX);
            return Some(Step::Turn);
        }
        if self.recording {
            self.recording = false;
            (self.checkpoint.next, self.memstats.next) = (None, None);
            let began = self.change?.saturating_sub(self.duration?);
            self.change = self
                .every
                .map(|every| grid_point_after(began, self.delay, every));
            return Some(if self.every.is_some() {
                Step::Pause
            } else {
                Step::End
            });
        }
        if let (Some(every), Some(next_period), Some(_)) = (self.every, next_period, self.duration)
            && next_period - now > every
        {
            // More than half of this period has gone by unrecorded: wait for the next.
            self.change = Some(next_period - every);
            return None;
        }
        self.recording = true;
        self.change = self
            .duration
            .map(|it| now.saturating_add(it))
            .or(next_period);
        self.checkpoint.start(now, FIRST_CHECKPOINT);
        self.memstats.start(now, Duration::MAX);
        Some(Step::Begin)
    }
}

impl Metronome {
    fn start(&mut self, now: Duration, first_within: Duration) {
        self.next = self
            .interval
            .map(|it| now.saturating_add(it.min(first_within)));
    }

    fn fires(&mut self, due: Duration, now: Duration) -> bool {
        let fires = self.next == Some(due);
        if fires {
            self.next = self
                .interval
                .map(|interval| grid_point_after(now, due, interval));
        }
        fires
    }
}

/// The first of `origin + n * step` that is more than half a step after `now`.
fn grid_point_after(now: Duration, origin: Duration, step: Duration) -> Duration {
    let soonest = now.saturating_add(step / 2);
    let past = soonest.saturating_sub(origin).as_nanos() % step.as_nanos();
    soonest.saturating_add(step - Duration::from_nanos(past as u64))
}

#[cfg(test)]
mod tests {
    use super::Step::*;
    use super::*;

    /// The steps up to `end`, in milliseconds, for a thread that wakes at `wake(asked)`.
    fn steps(spec: &str, end: u64, wake: impl Fn(u64) -> u64) -> Vec<(u64, Step)> {
        let mut schedule = Schedule::new(&profiled_spec::parse(spec).unwrap()[0], true);
        let mut steps = Vec::new();
        let mut now = 0;
        while let Some(next) = schedule.next() {
            now = now.max(wake(next.as_millis() as u64));
            if now > end {
                break;
            }
            steps.extend(
                schedule
                    .step(Duration::from_millis(now))
                    .map(|step| (now, step)),
            );
        }
        steps
    }

    fn suspended(from: u64, until: u64) -> impl Fn(u64) -> u64 {
        move |asked| {
            if (from..until).contains(&asked) {
                until
            } else {
                asked
            }
        }
    }

    #[test]
    fn the_first_checkpoint_comes_early() {
        let expected = [
            (0, Begin),
            (500, Checkpoint),
            (5500, Checkpoint),
            (10_500, Checkpoint),
        ];
        assert_eq!(steps("cpu", 11_000, |it| it), expected);
        assert_eq!(steps("cpu,checkpoint=off", u64::MAX, |it| it), [(0, Begin)]);
    }

    #[test]
    fn a_period_that_ends_needs_no_checkpoint() {
        let expected = [(0, Begin), (500, Checkpoint), (5000, Turn), (10_000, Turn)];
        assert_eq!(steps("cpu,every=5s", 11_000, |it| it), expected);
    }

    #[test]
    fn delay_and_duration_make_windows() {
        let windows = steps(
            "cpu,delay=5s,every=30s,duration=10s,checkpoint=off",
            50_000,
            |it| it,
        );
        assert_eq!(
            windows,
            [
                (5000, Begin),
                (15_000, Pause),
                (35_000, Begin),
                (45_000, Pause)
            ]
        );
        let once = steps(
            "memstats,delay=1s,duration=1500ms,checkpoint=off,mem",
            u64::MAX,
            |it| it,
        );
        assert_eq!(once, [(1000, Begin), (2000, MemstatsLine), (2500, End)]);
    }

    #[test]
    fn lateness_never_adds_up() {
        for spec in [
            "cpu,every=1s,checkpoint=off",
            "cpu,every=1s,duration=900ms,checkpoint=off",
        ] {
            let mut starts = steps(spec, 86_400_500, |it| it + 37);
            starts.retain(|(_, step)| *step != Pause);
            assert_eq!(
                (starts.len(), starts.last().unwrap().0),
                (86_401, 86_400_037)
            );
        }
    }

    #[test]
    fn a_suspended_process_causes_no_burst() {
        let turns = steps(
            "cpu,every=1s,checkpoint=off",
            63_000,
            suspended(1500, 60_990),
        );
        assert_eq!(
            turns,
            [
                (0, Begin),
                (1000, Turn),
                (60_990, Turn),
                (62_000, Turn),
                (63_000, Turn)
            ]
        );
        let spec = "cpu,every=10s,duration=1s,checkpoint=off";
        let windows = steps(spec, 62_000, suspended(500, 59_000));
        assert_eq!(
            windows,
            [
                (0, Begin),
                (59_000, Pause),
                (60_000, Begin),
                (61_000, Pause)
            ]
        );
    }

    #[test]
    fn periods_too_short_to_keep_up_with_starve_nothing() {
        let plan = &profiled_spec::parse("mem,every=100ms,mem_limit=1GiB").unwrap()[0];
        let mut schedule = Schedule::new(plan, true);
        let steps: Vec<_> = (0..6)
            .filter_map(|round| schedule.step(Duration::from_secs(round)))
            .collect();
        assert_eq!(steps, [Begin, Turn, PollRss, Turn, PollRss, Turn]);
    }
}
