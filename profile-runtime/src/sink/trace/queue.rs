//! The bytes on their way to one file, and the thread that writes them.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::mem;
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use super::store::{Store, Stored};
use crate::error::{Error, Errors};
use crate::sys::os;
use crate::{lock, thread_state};

/// With this much queued, events are lost until half of it is written.
const MAX_BYTES: usize = 16 << 20;

/// Fewer bytes than these are copied into the queue, so that they don't tie up a large buffer.
const MIN_SWAPPED_BYTES: usize = 64 << 10;

/// Written buffers that are kept for reuse.
const MAX_SPARES: usize = 4;

/// How long the drain thread waits for a disk to make room. It never waits for a pipe.
const DISK_TIMEOUT: Duration = Duration::from_secs(1);

/// How long a checkpoint or the program's exit waits for the reader of a pipe.
const PIPE_TIMEOUT: Duration = Duration::from_secs(5);

enum Job {
    Opening(Vec<u8>),
    Bytes(Vec<u8>),
    End,
}

#[derive(Default)]
pub(super) struct Queue {
    /// std's, as `parking_lot` would list our idle thread in a table that a forked child inherits.
    state: Mutex<State>,
    /// Signalled whenever a job is added or done.
    changed: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    /// Jobs ever added, and ever done.
    added: u64,
    done: u64,
    /// The size of the jobs not yet done.
    bytes: usize,
    overflowing: bool,
    spares: Vec<Vec<u8>>,
    writer: Option<Writer>,
    /// Set once nothing more will be written. `stored` is set too if the trace is complete.
    closed: bool,
    stored: Option<Stored>,
}

struct Writer {
    thread: JoinHandle<()>,
    /// The target's path, if a reader sets the pace.
    pipe: Option<PathBuf>,
    errors: Errors,
}

impl Queue {
    /// Starts writing to `store`, beginning with what has been queued so far.
    pub(super) fn start(self: Arc<Self>, mut store: Store, errors: Errors) -> io::Result<()> {
        // Write the file's opening here, so that the file exists when this returns.
        self.write_next(&mut store)?;
        let pipe = store.is_pipe().then(|| store.path());
        let (this, theirs) = (self.clone(), errors.clone());
        let thread = thread_state::spawn("profiled-trace", move || {
            if let Err(cause) = this.write_all(&mut store) {
                report(&theirs, Error::write(&store.path(), &cause));
            }
            this.abandon();
        })?;
        lock(&self.state).writer = Some(Writer {
            thread,
            pipe,
            errors,
        });
        Ok(())
    }

    /// Starts a segment.
    pub(super) fn push_opening(&self, opening: Vec<u8>) {
        self.add(lock(&self.state), Job::Opening(opening));
    }

    /// Takes whole events, leaving `bytes` empty.
    pub(super) fn push(&self, bytes: &mut Vec<u8>) {
        if bytes.is_empty() {
            return;
        }
        let mut state = lock(&self.state);
        let taken = if bytes.len() < MIN_SWAPPED_BYTES {
            bytes.clone()
        } else {
            mem::replace(bytes, state.spares.pop().unwrap_or_default())
        };
        bytes.clear();
        state.bytes += taken.len();
        self.add(state, Job::Bytes(taken));
    }

    /// Whether more events should be encoded.
    pub(super) fn has_room(&self) -> bool {
        let mut state = lock(&self.state);
        let on_disk = state.writer.as_ref().is_some_and(|it| it.pipe.is_none());
        if on_disk && !state.overflowing {
            state = self.wait(state, DISK_TIMEOUT, &|it| it.bytes < MAX_BYTES);
        }
        state.overflowing = state.bytes >= MAX_BYTES >> u8::from(state.overflowing);
        !state.overflowing && !state.closed
    }

    /// Waits for the jobs that are queued now.
    pub(super) fn wait_until_written(&self) {
        let state = lock(&self.state);
        let timeout = match &state.writer {
            None => Duration::ZERO,
            Some(Writer { pipe: Some(_), .. }) => PIPE_TIMEOUT,
            Some(_) => Duration::MAX,
        };
        let added = state.added;
        drop(self.wait(state, timeout, &|it| it.done >= added));
    }

    /// Ends the file. `None` if it could not all be written.
    pub(super) fn finish(&self) -> Option<Stored> {
        self.add(lock(&self.state), Job::End);
        self.wait_until_written();
        let mut state = lock(&self.state);
        let (writer, closed, stored) = (state.writer.take(), state.closed, state.stored.take());
        drop(state);
        self.abandon();
        let writer = writer?;
        match writer.pipe {
            Some(path) if !closed => {
                let cause = io::Error::new(ErrorKind::TimedOut, "its reader is too slow");
                report(&writer.errors, Error::write(&path, &cause));
            }
            _ => os::join(writer.thread),
        }
        stored
    }

    /// Drops what is queued and all that follows, and ends the writer.
    pub(super) fn abandon(&self) {
        let mut state = lock(&self.state);
        state.closed = true;
        state.jobs.clear();
        state.spares.clear();
        self.changed.notify_all();
    }

    fn add(&self, mut state: MutexGuard<'_, State>, job: Job) {
        if !state.closed {
            state.jobs.push_back(job);
            state.added += 1;
            drop(state);
            self.changed.notify_all();
        }
    }

    /// Waits until `ready`, or until the queue closes.
    fn wait<'a>(
        &self,
        state: MutexGuard<'a, State>,
        timeout: Duration,
        ready: &dyn Fn(&State) -> bool,
    ) -> MutexGuard<'a, State> {
        let waited = self
            .changed
            .wait_timeout_while(state, timeout, |it| !it.closed && !ready(it));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    fn write_all(&self, store: &mut Store) -> io::Result<()> {
        while self.write_next(store)? {}
        Ok(())
    }

    /// Waits for a job and does it. `false` when there will be no more.
    fn write_next(&self, store: &mut Store) -> io::Result<bool> {
        let mut state = self.wait(lock(&self.state), Duration::MAX, &|it| !it.jobs.is_empty());
        let job = state.jobs.pop_front();
        drop(state);
        match job {
            Some(Job::Opening(opening)) => {
                store.start_segment(opening)?;
                self.note_done(0, Vec::new());
            }
            Some(Job::Bytes(mut bytes)) => {
                let length = bytes.len();
                store.append(&mut bytes)?;
                self.note_done(length, bytes);
            }
            Some(Job::End) => {
                let stored = store.end()?;
                lock(&self.state).stored = Some(stored);
                return Ok(false);
            }
            None => return Ok(false),
        }
        Ok(true)
    }

    fn note_done(&self, length: usize, buffer: Vec<u8>) {
        let mut state = lock(&self.state);
        state.done += 1;
        state.bytes -= length;
        if length >= MIN_SWAPPED_BYTES && state.spares.len() < MAX_SPARES {
            state.spares.push(buffer);
        }
        drop(state);
        self.changed.notify_all();
    }
}

/// Reports a failure once for each cause, though every period may have a file name of its own.
pub(super) fn report(errors: &Errors, error: Error) {
    errors.report_about("trace", error);
}
