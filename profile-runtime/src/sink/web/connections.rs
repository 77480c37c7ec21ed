//! A thread for each client, up to a limit that stalled clients can't use up.

use std::io;
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::thread::JoinHandle;

use super::endpoints::Endpoints;
use super::host::Hosts;
use super::http;
use super::message::Response;
use crate::sys::descriptor::Descriptor;
use crate::sys::{clock, os};
use crate::thread_state;

const MAX_CLIENTS: usize = 64;

/// A client that has kept us waiting this long gives way to a new one, when there is no room.
const STALLED_NS: u64 = 500_000_000;

/// The value of [`Client::waiting_since`] while the client waits for us.
const WORKING: u64 = u64::MAX;

/// What every connection needs.
pub(super) struct Service {
    pub endpoints: Endpoints,
    pub hosts: Hosts,
}

struct Client {
    socket: Descriptor<TcpStream>,
    /// Since when its thread has been reading the request or writing the response. Written by that
    /// thread, read by the listening one.
    waiting_since: AtomicU64,
}

/// Dropping them hangs up on every client, and waits for their threads.
#[derive(Default)]
pub(super) struct Connections(Vec<(Weak<Client>, JoinHandle<()>)>);

impl Connections {
    pub(super) fn admit(
        &mut self,
        socket: Descriptor<TcpStream>,
        service: &Arc<Service>,
    ) -> io::Result<()> {
        for (_, thread) in self.0.extract_if(.., |(_, thread)| thread.is_finished()) {
            os::join(thread);
        }
        if self.0.len() >= MAX_CLIENTS && !self.hang_up_on_a_stalled_client() {
            let message =
                format!("{MAX_CLIENTS} clients are being served already; try again later");
            http::refuse(&socket, &Response::error(503, &message));
            return Ok(());
        }
        let client = Arc::new(Client {
            socket,
            waiting_since: clock::now_ns().into(),
        });
        let (watched, service) = (Arc::downgrade(&client), service.clone());
        let thread = thread_state::spawn("profiled-client", move || client.serve(&service))?;
        self.0.push((watched, thread));
        Ok(())
    }

    fn hang_up_on_a_stalled_client(&mut self) -> bool {
        let since = |client: &Client| client.waiting_since.load(Ordering::Relaxed);
        let clients = self.0.iter().filter_map(|(client, _)| client.upgrade());
        let Some(longest) = clients.min_by_key(|client| since(client)) else {
            return true;
        };
        let stalled = clock::now_ns().saturating_sub(since(&longest)) >= STALLED_NS;
        if stalled {
            longest.wait_from(WORKING);
            longest.hang_up();
        }
        stalled
    }
}

impl Drop for Connections {
    fn drop(&mut self) {
        for client in self.0.iter().filter_map(|(client, _)| client.upgrade()) {
            client.hang_up();
        }
        for (_, thread) in self.0.drain(..) {
            os::join(thread);
        }
    }
}

impl Client {
    fn serve(&self, service: &Service) {
        let mut exchange = http::Exchange::new(&self.socket);
        let response = match exchange.read(&service.hosts) {
            Ok(request) => {
                self.wait_from(WORKING);
                service
                    .endpoints
                    .answer(&request, &|time| exchange.stays_connected_for(time))
            }
            Err(refusal) => refusal,
        };
        self.wait_from(clock::now_ns());
        exchange.finish(response);
    }

    fn wait_from(&self, ns: u64) {
        self.waiting_since.store(ns, Ordering::Relaxed);
    }

    /// Wakes its thread from any read or write.
    fn hang_up(&self) {
        let _ = self.socket.get().map(|it| it.shutdown(Shutdown::Both));
    }
}
