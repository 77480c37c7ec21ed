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
const MAX_AGE: Duration = Duration::from_secs(55 * 60);

/// The pause after a failure doubles from the first to the longest, until a request gets through.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(30);

/// So that one request which always fails doesn't hold up the rest for ever.
const MAX_TRIES: u32 = 10;

/// A failure is reported only once there have been this many in a row.
const FAILURES_TO_REPORT: u32 = 4;

/// How long the end of the recording waits for the last requests.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);

/// Why a request failed, in words that hold no credentials.
pub(super) enum Failure {
    /// It may work later.
    Transient(String),
    /// The server's rate limit has refused it.
    Throttled(String),
    /// It was sent, and the server may have taken it. A second try could count twice.
    Unanswered,
    /// The server has refused it with this status, and would again.
    Refused(u16, String),
}

pub(super) struct Outbox {
    /// std's, as `parking_lot` would list our idle thread in a table that a forked child inherits.
    state: Mutex<State>,
    changed: Condvar,
    server: String,
    errors: Errors,
}

#[derive(Default)]
struct State {
    /// Without the one that is being sent.
    requests: VecDeque<Request>,
    closing: bool,
    /// Whether the sending thread has ended.
    ended: bool,
}

struct Request {
    body: Vec<u8>,
    queued: Instant,
    tries: u32,
    /// Whether all other requests go first.
    gives_way: bool,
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

    pub(super) fn add(&self, body: Vec<u8>) {
        let mut state = lock(&self.state);
        let requests = &mut state.requests;
        requests.push_back(Request {
            body,
            queued: Instant::now(),
            tries: 0,
            gives_way: false,
        });
        let queued = requests.len();
        let size = |all: &VecDeque<Request>| all.iter().map(|it| it.body.len()).sum::<usize>();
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
        while let Some(mut request) = self.next() {
            if request.queued.elapsed() > MAX_AGE {
                self.report_loss("it doesn't keep up");
                continue;
            }
            let closing = lock(&self.state).closing;
            request.tries += 1;
            let (cause, is_throttled) = match post(&request.body) {
                Err(Failure::Transient(cause)) => (cause, false),
                Err(Failure::Throttled(cause)) => (cause, true),
                done => {
                    self.report_final(done);
                    failures = 0;
                    continue;
                }
            };
            failures += 1;
            // A request that is larger than the server's burst never gets through, so it keeps
            // the others waiting for one short pause only.
            let gives_way = is_throttled && (closing || request.tries > 1);
            let doublings = if is_throttled && !gives_way {
                0
            } else {
                failures - 1
            };
            let is_given_up = closing || request.tries == MAX_TRIES;
            if is_given_up || failures >= FAILURES_TO_REPORT {
                self.report_loss(&cause);
            }
            let mut state = lock(&self.state);
            match (is_given_up, gives_way) {
                (true, false) if closing => state.requests.clear(),
                (true, _) => {}
                (false, true) => state.requests.push_back(Request {
                    gives_way,
                    ..request
                }),
                (false, false) => state.requests.push_front(request),
            }
            drop(state);
            let pause = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(doublings));
            let has_others = |state: &State| state.requests.iter().any(|it| !it.gives_way);
            let is_over = |state: &State| state.closing || gives_way && has_others(state);
            drop(self.wait(pause.min(MAX_PAUSE), &is_over));
        }
        lock(&self.state).ended = true;
        self.changed.notify_all();
    }

    /// Reports the failure, if any, of a request that is not tried again.
    fn report_final(&self, result: Result<(), Failure>) {
        match result {
            Err(Failure::Refused(status, cause)) => {
                self.report(&format!("push {status}"), &cause, advice(status));
            }
            Err(_) => self.report_loss("it doesn't answer"),
            Ok(()) => {}
        }
    }

    /// Gives each request one more try, within [`SHUTDOWN_TIMEOUT`]. Whether the thread has ended.
    pub(super) fn close(&self) -> bool {
        lock(&self.state).closing = true;
        self.changed.notify_all();
        let mut state = self.wait(SHUTDOWN_TIMEOUT, &|state| state.ended);
        state.requests.clear();
        let ended = state.ended;
        drop(state);
        if !ended {
            self.report_loss("it has not answered by the end of the recording");
        }
        ended
    }

    fn next(&self) -> Option<Request> {
        let ready = |state: &State| state.closing || !state.requests.is_empty();
        let requests = &mut self.wait(Duration::MAX, &ready).requests;
        let first = requests.iter().position(|it| !it.gives_way);
        requests.remove(first.unwrap_or(0))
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
    fn a_request_that_may_have_arrived_is_not_sent_again() {
        let errors = Errors::default();
        let outbox = Outbox::new("http://server", &errors);
        (0..2).for_each(|number| outbox.add(vec![number]));
        let sent = std::cell::RefCell::new(Vec::new());
        outbox.deliver(&|body| {
            sent.borrow_mut().push(body[0]);
            lock(&outbox.state).closing = sent.borrow().len() == 2;
            Err(Failure::Unanswered)
        });
        assert_eq!((sent.take(), errors.list().len()), (vec![0, 1], 1));
    }

    #[test]
    fn a_full_outbox_keeps_the_newest_and_says_so_once() {
        for (size, room) in [(1, MAX_REQUESTS), (1 << 20, MAX_BYTES >> 20)] {
            let errors = Errors::default();
            let outbox = Outbox::new("http://server", &errors);
            for number in 0..2 * room {
                outbox.add(vec![number as u8; size]);
            }
            assert_eq!(lock(&outbox.state).requests.len(), room);
            assert_eq!(outbox.next().unwrap().body[0], room as u8);
            assert_eq!(errors.list().len(), 1);
        }
    }
}
