//! The `/debug/pprof/` server.
//!
//! [`endpoints`] turns a request into a response and knows nothing of sockets. This file listens,
//! [`connections`] gives each client a thread, and [`http`] speaks to one.

mod connections;
mod endpoints;
mod host;
mod http;
mod index;
mod message;

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use profiled_spec::{Plan, web_address};

use self::connections::Connections;
pub(crate) use self::endpoints::{Endpoints, ROOT};
use self::host::Hosts;
#[cfg(feature = "axum")]
pub(crate) use self::message::{Request, Response};
use crate::error::{Error, Errors};
use crate::sys::accept::Interrupter;
use crate::sys::{self, os};
use crate::{say, thread_state};

/// The pause after `accept` fails, as it does again and again while no descriptor is free.
const BACKOFF: Duration = Duration::from_millis(100);

/// Serves until it is dropped, which closes the port and every connection.
pub(crate) struct Server {
    interrupter: Interrupter,
    stopped: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

/// What every connection needs.
struct Site {
    endpoints: Endpoints,
    hosts: Hosts,
}

impl Server {
    /// Listens at `target`, and starts the collectors of the cumulative endpoints.
    pub(crate) fn start(target: Option<&str>, plan: &Plan, errors: &Errors) -> Result<Self, Error> {
        let (host, port) = web_address(target)
            .ok_or_else(|| Error::new("the target of `web` is not PORT, HOST or HOST:PORT"))?;
        let listener = TcpListener::bind((host::to_bind(host), port)).map_err(|cause| {
            Error::io(format_args!("listen on {host}:{port}"), &cause)
                .advising("name another address, or `web:0` for any free port")
        })?;
        let announce = !plan.quiet || port == 0;
        Self::serve(listener, host, announce, plan, errors)
            .map_err(|cause| Error::io(format_args!("serve on {host}:{port}"), &cause))
    }

    fn serve(
        listener: TcpListener,
        host: &str,
        announce: bool,
        plan: &Plan,
        errors: &Errors,
    ) -> io::Result<Self> {
        let address = listener.local_addr()?;
        let interrupter = Interrupter::new(&listener)?;
        let site = Arc::new(Site {
            endpoints: Endpoints::open(plan)?,
            hosts: Hosts::new(host, address.ip()),
        });
        let stopped = Arc::new(AtomicBool::new(false));
        let (stop, errors) = (stopped.clone(), errors.clone());
        let work = move || {
            accept(&listener, &site, &stop, &|cause| {
                errors.report(Error::io(format_args!("take a client on {address}"), cause));
            });
        };
        let thread = Some(thread_state::spawn("profiled-web", work)?);
        if announce || !host::is_loopback(address.ip()) {
            say::warn(format_args!("{}", announcement(address)));
        }
        Ok(Self {
            interrupter,
            stopped,
            thread,
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let thread = self.thread.take();
        if sys::in_forked_child() {
            // The socket and the thread are the parent's.
            return std::mem::forget(thread);
        }
        self.stopped.store(true, Ordering::Release);
        if self.interrupter.interrupt().is_ok() {
            thread.into_iter().for_each(os::join);
        }
    }
}

fn accept(
    listener: &TcpListener,
    site: &Arc<Site>,
    stopped: &AtomicBool,
    report: &dyn Fn(&io::Error),
) {
    let mut connections = Connections::default();
    loop {
        let client = listener.accept();
        if stopped.load(Ordering::Acquire) {
            return;
        }
        if let Err(cause) = client.and_then(|(socket, _)| connections.admit(socket, site))
            && cause.kind() != ErrorKind::ConnectionAborted
        {
            report(&cause);
            thread::sleep(BACKOFF);
        }
    }
}

fn announcement(address: SocketAddr) -> String {
    let warning = if host::is_loopback(address.ip()) {
        ""
    } else {
        " beyond loopback: whoever can reach that port can profile this program"
    };
    format!("serving http://{address}{}{warning}", ROOT)
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_address_beyond_loopback_is_announced_as_such() {
        let warns =
            |address: &str| super::announcement(address.parse().unwrap()).contains("beyond");
        assert!(warns("0.0.0.0:6060") && warns("[::]:6060"));
        assert!(!warns("127.0.0.1:6060") && !warns("[::1]:6060"));
    }
}
