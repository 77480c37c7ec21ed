//! Streams a trace to a file, or to memory.
//!
//! The drain thread encodes events ([`encoder`]) and queues the bytes ([`queue`]). A thread of the
//! file's own writes them and enforces the cap ([`store`]), so a slow disk delays no collector.

mod encoder;
mod queue;
mod store;
mod unnamed;

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use profiled_format::timeline::Syntax;
use profiled_spec::Plan;

use self::encoder::Encoder;
use self::queue::report;
use self::store::Store;
use super::file::Destination;
use crate::collect::{TraceEvent, TraceSink};
use crate::error::{Error, Errors};
use crate::sys;

/// One trace output, through all periods of its recording. Call nothing here with its sink locked.
pub(crate) struct Stream {
    encoder: Arc<Mutex<Encoder>>,
    syntax: Syntax,
    /// `u64::MAX` for a pipe or a device, which can't give back what it was sent.
    cap: u64,
    errors: Errors,
}

/// What one file of a stream came to.
pub(crate) struct Finished {
    /// Calls, futures and waits, those that the cap has dropped included.
    pub(crate) slices: u64,
    /// CPU samples, likewise.
    pub(crate) samples: u64,
    /// Slices and samples that came faster than they could be written.
    pub(crate) lost: u64,
    /// Whether the oldest events were dropped to stay under `max_size`.
    pub(crate) capped: bool,
    /// False after a failure, which has been reported.
    pub(crate) written: bool,
    /// The trace, if it was kept in memory.
    pub(crate) bytes: Vec<u8>,
}

impl Stream {
    /// Starts the file at `destination`. Later failures go to `errors`.
    pub(crate) fn create(
        destination: Arc<Destination>,
        plan: &Plan,
        errors: &Errors,
    ) -> io::Result<Self> {
        let syntax = match destination.path().extension() {
            Some(extension) if extension.eq_ignore_ascii_case("json") => Syntax::Chrome,
            _ => Syntax::Perfetto,
        };
        let cap = if destination.is_regular() {
            plan.max_size
        } else {
            u64::MAX
        };
        let stream = Self::new(syntax, cap, errors);
        stream.start(Store::file(destination, syntax, cap)?)?;
        Ok(stream)
    }

    /// Starts a Perfetto trace that ends up in [`Finished::bytes`].
    pub(crate) fn in_memory(max_size: u64, errors: &Errors) -> io::Result<Self> {
        let stream = Self::new(Syntax::Perfetto, max_size, errors);
        stream.start(Store::memory(max_size))?;
        Ok(stream)
    }

    fn new(syntax: Syntax, cap: u64, errors: &Errors) -> Self {
        Self {
            encoder: Encoder::new(syntax, cap),
            syntax,
            cap,
            errors: errors.clone(),
        }
    }

    /// What a subscription feeds.
    pub(crate) fn sink(&self) -> Arc<Mutex<dyn TraceSink>> {
        self.encoder.clone()
    }

    /// Returns when the file has every event that the sink has taken.
    pub(crate) fn checkpoint(&self) {
        encoder::name_stacks(&self.encoder);
        let queue = self.encoder.lock().queue();
        queue.wait_until_written();
    }

    /// Completes and closes the file. Later events are kept, within a bound, for [`Stream::reopen`].
    pub(crate) fn finish(&self) -> Finished {
        encoder::name_stacks(&self.encoder);
        let (queue, counts) = self.encoder.lock().next_file();
        let stored = queue.finish();
        Finished {
            slices: counts.slices,
            samples: counts.samples,
            lost: counts.lost,
            capped: stored.as_ref().is_some_and(|stored| stored.capped),
            written: stored.is_some(),
            bytes: stored.map(|stored| stored.bytes).unwrap_or_default(),
        }
    }

    /// Goes on in a new file, which loads alone. A failure costs the events until the next one.
    pub(crate) fn reopen(&self, destination: Arc<Destination>) {
        let store = Store::file(destination.clone(), self.syntax, self.cap);
        if let Err(cause) = store.and_then(|store| self.start(store)) {
            self.encoder.lock().queue().abandon();
            report(&self.errors, Error::write(destination.path(), &cause));
        }
    }

    fn start(&self, store: Store) -> io::Result<()> {
        let queue = self.encoder.lock().queue();
        queue.start(store, self.errors.clone())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if !sys::in_forked_child() {
            self.encoder.lock().queue().abandon();
        }
    }
}

/// One sink that feeds all of `streams`, if there are any.
pub(crate) fn sink_of(streams: &[&Stream]) -> Option<Arc<Mutex<dyn TraceSink>>> {
    match streams {
        [] => None,
        [only] => Some(only.sink()),
        _ => {
            let encoders = streams.iter().map(|stream| stream.encoder.clone());
            Some(Arc::new(Mutex::new(Fanout(encoders.collect()))))
        }
    }
}

struct Fanout(Vec<Arc<Mutex<Encoder>>>);

impl TraceSink for Fanout {
    fn take(&mut self, event: TraceEvent<'_>) {
        for encoder in &self.0 {
            encoder.lock().take(event);
        }
    }

    fn flush(&mut self) {
        for encoder in &self.0 {
            encoder.lock().flush();
        }
    }
}
