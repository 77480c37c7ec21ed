//! The `/debug/pprof/` server.
//!
//! [`endpoints`] turns a request into a response and knows nothing of sockets. [`listener`] takes
//! clients, [`connections`] gives each client a thread, and [`http`] speaks to one.

mod connections;
mod endpoints;
mod host;
mod http;
mod index;
mod listener;
mod message;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use profiled_spec::{Plan, web_address};

use self::connections::{Connections, Service};
pub(crate) use self::endpoints::{Endpoints, ROOT};
use self::host::Hosts;
use self::listener::Listener;
#[cfg(feature = "axum")]
pub(crate) use self::message::{Request, Response};
use crate::error::{Error, Errors};
use crate::sys::{self, os};
use crate::{say, thread_state};

/// The pause after `accept` fails, as it does again and again while no descriptor is free.
const BACKOFF: Duration = Duration::from_millis(100);

/// Serves until it is dropped, which closes the port and every connection.
pub(crate) struct Server {
    listener: Arc<Listener>,
    thread: Option<JoinHandle<()>>,
}

impl Server {
    /// Listens at `target`, and starts the collectors of the cumulative endpoints.
    pub(crate) fn start(target: Option<&str>, plan: &Plan, errors: &Errors) -> Result<Self, Error> {
        let (host, port) = web_address(target)
            .ok_or_else(|| Error::new("the target of `web` is not PORT, HOST or HOST:PORT"))?;
        let listener = Listener::bind((host::to_bind(host), port)).map_err(|cause| {
            Error::io(format_args!("listen on {host}:{port}"), &cause)
                .advising("name another address, or `web:0` for any free port")
        })?;
        let server = Self::serve(listener, host, plan, errors)
            .map_err(|cause| Error::io(format_args!("serve on {host}:{port}"), &cause))?;
        if !plan.quiet || port == 0 || !host::is_loopback(server.address().ip()) {
            say::warn(format_args!("{}", announcement(server.address())));
        }
        Ok(server)
    }

    fn serve(listener: Listener, host: &str, plan: &Plan, errors: &Errors) -> io::Result<Self> {
        let service = Arc::new(Service {
            endpoints: Endpoints::open(plan)?,
            hosts: Hosts::new(host, listener.address().ip()),
        });
        let listener = Arc::new(listener);
        let (theirs, errors) = (listener.clone(), errors.clone());
        let work = move || admit_clients(&theirs, &service, &errors);
        let thread = Some(thread_state::spawn("profiled-web", work)?);
        Ok(Self { listener, thread })
    }

    /// Where it listens, with the port that `web:0` was given. A forked child may ask too.
    pub(crate) fn address(&self) -> SocketAddr {
        self.listener.address()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let thread = self.thread.take();
        if sys::in_forked_child() {
            // The socket and the thread are the parent's.
            return std::mem::forget(thread);
        }
        if self.listener.stop() {
            thread.into_iter().for_each(os::join);
        }
    }
}

fn admit_clients(listener: &Listener, service: &Arc<Service>, errors: &Errors) {
    let mut connections = Connections::default();
    while let Some(client) = listener.accept() {
        if let Err(cause) = client.and_then(|socket| connections.admit(socket, service)) {
            let address = listener.address();
            errors.report(Error::io(
                format_args!("take a client on {address}"),
                &cause,
            ));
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
