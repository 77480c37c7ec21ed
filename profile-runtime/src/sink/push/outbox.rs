//! The requests that wait for the server: bounded, oldest first, retried with backoff.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::error::{Error, Errors};
use crate::lock;

/// Past either limit, the oldest requests are dropped.
const MAX_REQUESTS: usize = 256;
const MAX_BYTES: usize = 16 << 20;

/// Pyroscope refuses what is older than an hour.
const OLDEST: Duration = Duration::from_secs(55 * 60);

/// The pause after a failure doubles from the first to the longest, until a request gets through.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// So that one request which always fails doesn't hold up the rest for ever.
const MAX_TRIES: u32 = 10;

/// A hiccup is not worth a message. This many failures in a row are.
const FAILURES_TO_REPORT: u32 = 4;

/// How long the end of the recording waits for the last requests.
const LAST_CHANCE: Duration = Duration::from_secs(2);

/// Why a request failed, in words that hold no credentials.
pub(super) enum Failure {
    /// It may work later.
    Passing(String),
    /// The server has refused it with this status, and would again.
    Refused(u16, String),
}

pub(super) struct Outbox {
    state: Mutex<State>,
    changed: Condvar,
    server: String,
    errors: Errors,
}

#[derive(Default)]
struct State {
    /// Without the one that is being sent.
    requests: VecDeque<(Instant, Vec<u8>)>,
    closing: bool,
    /// Whether the sending thread has ended.
    ended: bool,
}

impl Outbox {
    pub(super) fn new(server: &str, errors: &Errors) -> Self {
        Self {
            state: Mutex::default(),
            changed: Condvar::new(),
            server: server.into(),
            errors: errors.clone(),
        }
    }

    pub(super) fn add(&self, request: Vec<u8>) {
        let mut state = lock(&self.state);
        let requests = &mut state.requests;
        requests.push_back((Instant::now(), request));
        let queued = requests.len();
        let size = |all: &VecDeque<(_, Vec<u8>)>| all.iter().map(|it| it.1.len()).sum::<usize>();
        while requests.len() > MAX_REQUESTS || size(requests) > MAX_BYTES {
            requests.pop_front();
        }
        let overflowed = requests.len() < queued;
        drop(state);
        self.changed.notify_all();
        if overflowed {
            self.report_loss("it doesn't keep up");
        }
    }

    /// Sends requests through `post` until the outbox is closed.
    pub(super) fn deliver(&self, post: &dyn Fn(&[u8]) -> Result<(), Failure>) {
        let mut failures = 0;
        while let Some((queued, request)) = self.next() {
            for tries in 1.. {
                if queued.elapsed() > OLDEST {
                    self.report_loss("it doesn't keep up");
                    break;
                }
                let closing = lock(&self.state).closing;
                let cause = match post(&request) {
                    Err(Failure::Passing(cause)) => cause,
                    answered => {
                        if let Err(Failure::Refused(status, cause)) = answered {
                            self.report(&format!("push {status}"), &cause, advice(status));
                        }
                        failures = 0;
                        break;
                    }
                };
                failures += 1;
                if closing || failures >= FAILURES_TO_REPORT {
                    self.report_loss(&cause);
                }
                if closing {
                    lock(&self.state).requests.clear();
                }
                if closing || tries == MAX_TRIES {
                    break;
                }
                let pause = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(failures - 1));
                drop(self.wait(pause.min(LONGEST_PAUSE), &|state| state.closing));
            }
        }
        lock(&self.state).ended = true;
        self.changed.notify_all();
    }

    /// Gives each request one more try, within [`LAST_CHANCE`]. Whether the thread has ended.
    pub(super) fn close(&self) -> bool {
        lock(&self.state).closing = true;
        self.changed.notify_all();
        let mut state = self.wait(LAST_CHANCE, &|state| state.ended);
        state.requests.clear();
        let ended = state.ended;
        drop(state);
        if !ended {
            self.report_loss("it has not answered by the end of the recording");
        }
        ended
    }

    fn next(&self) -> Option<(Instant, Vec<u8>)> {
        let ready = |state: &State| state.closing || !state.requests.is_empty();
        self.wait(Duration::MAX, &ready).requests.pop_front()
    }

    fn wait(&self, time: Duration, ready: &dyn Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let state = lock(&self.state);
        let waited = self
            .changed
            .wait_timeout_while(state, time, |it| !ready(it));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    fn report_loss(&self, cause: &str) {
        let step =
            "profiles that it doesn't take in time are lost, so check the URL and the server";
        self.report("push", cause, step);
    }

    fn report(&self, topic: &str, cause: &str, step: &str) {
        let error = Error::new(format_args!("can't push to {}: {cause}", self.server));
        self.errors.report_about(topic, error.advising(step));
    }
}

fn advice(status: u16) -> &'static str {
    match status {
        401 | 403 => "profiles are lost until `auth_file` and `tenant` are right",
        300..=399 | 404 | 405 => "profiles are lost until the URL is the server's own root",
        _ => "such profiles are lost, so check the server's limits",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_outbox_keeps_the_newest_and_says_so_once() {
        for (size, room) in [(1, MAX_REQUESTS), (1 << 20, MAX_BYTES >> 20)] {
            let errors = Errors::default();
            let outbox = Outbox::new("http://server", &errors);
            for number in 0..2 * room {
                outbox.add(vec![number as u8; size]);
            }
            assert_eq!(lock(&outbox.state).requests.len(), room);
            assert_eq!(outbox.next().unwrap().1[0], room as u8);
            assert_eq!(errors.list().len(), 1);
        }
    }
}
