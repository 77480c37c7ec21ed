//! Sends each period's profiles to Pyroscope, from a thread of its own.

mod endpoint;
mod outbox;
mod series;
mod shrink;
mod transport;

use std::sync::Arc;
use std::thread::JoinHandle;

use parking_lot::Mutex;
use profiled_spec::{Kind, Plan};

use self::endpoint::Endpoint;
use self::outbox::Outbox;
use self::series::Series;
use super::{file, go};
use crate::collect::Snapshot;
use crate::error::{Error, Errors};
use crate::sys::{self, os};
use crate::thread_state;

use crate::thread_state::apart::with_programs_heap;

/// Dropping it gives what is still queued a short time to get through.
pub(crate) struct Client {
    series: Mutex<Series>,
    symbols: bool,
    outbox: Arc<Outbox>,
    thread: Option<JoinHandle<()>>,
}

impl Client {
    /// Checks the URL and the credentials, without calling the server: it may be down for now.
    pub(crate) fn start(url: &str, plan: &Plan, errors: &Errors) -> Result<Self, Error> {
        let service = plan
            .service
            .clone()
            .unwrap_or_else(|| file::exe_name().into());
        let series = Series::new(&service, &plan.tags)?;
        let endpoint = Endpoint::new(url, plan)?;
        let outbox = Arc::new(Outbox::new(endpoint.name(), errors));
        let theirs = outbox.clone();
        let work = move || theirs.deliver(&|body| with_programs_heap(|| endpoint.post(body)));
        let thread = thread_state::spawn("profiled-push", work)
            .map_err(|cause| Error::io(format_args!("start the thread of `push`"), &cause))?;
        Ok(Self {
            series: Mutex::new(series),
            symbols: plan.symbols,
            outbox,
            thread: Some(thread),
        })
    }

    /// Queues the profiles of one period. It symbolizes, but never waits for the network.
    pub(crate) fn send(&self, period: &Snapshot) {
        for &kind in Kind::PROFILES {
            if let Some(profile) = go::profile(period, kind, self.symbols)
                && !profile.samples.is_empty()
            {
                self.outbox.add(self.series.lock().request(kind, profile));
            }
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let thread = self.thread.take();
        if sys::in_forked_child() {
            std::mem::forget(thread);
        } else if self.outbox.close() {
            thread.into_iter().for_each(os::join);
        }
    }
}
