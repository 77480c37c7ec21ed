//! The listening socket. It is bound again if the program closes its descriptor.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use crate::sys::descriptor::Descriptor;

/// Nothing tells a waiting thread that its socket has been closed, so it looks: soon at first,
/// because that is when programs close their descriptors.
const FIRST_WAIT: Duration = Duration::from_millis(10);
const MAX_WAIT: Duration = Duration::from_secs(1);

pub(super) struct Listener {
    address: SocketAddr,
    socket: Mutex<Arc<Descriptor<TcpListener>>>,
    stopped: AtomicBool,
}

impl Listener {
    pub(super) fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        let socket = bind(
            &crate::thread_state::apart::with_programs_heap(|| address.to_socket_addrs())?
                .collect::<Vec<_>>(),
        )?;
        Ok(Self {
            address: socket.get()?.local_addr()?,
            socket: Mutex::new(socket),
            stopped: AtomicBool::new(false),
        })
    }

    pub(super) fn address(&self) -> SocketAddr {
        self.address
    }

    /// Waits for the next client. `None` once [`Listener::stop`] has been called.
    pub(super) fn accept(&self) -> Option<io::Result<Descriptor<TcpStream>>> {
        let is_stopped = || self.stopped.load(Ordering::Acquire);
        let mut wait = FIRST_WAIT;
        while !is_stopped() {
            if let Some(client) = self.accept_within(wait).transpose() {
                return (!is_stopped()).then_some(client);
            }
            wait = MAX_WAIT.min(wait * 2);
        }
        None
    }

    /// Ends [`Listener::accept`]. False if its thread may wait on.
    pub(super) fn stop(&self) -> bool {
        self.stopped.store(true, Ordering::Release);
        // If the program has closed the socket, the thread's next look ends it.
        let is_woken = self.socket.lock().shut_down().unwrap_or(true);
        is_woken || TcpStream::connect_timeout(&reachable(self.address), MAX_WAIT).is_ok()
    }

    fn accept_within(&self, wait: Duration) -> io::Result<Option<Descriptor<TcpStream>>> {
        let socket = self.socket.lock().clone();
        let accept = || Descriptor::socket(|| Ok(socket.get()?.accept()?.0));
        let ready = socket.is_ready_within(wait);
        match ready.and_then(|ready| ready.then(accept).transpose()) {
            Err(_) if socket.get().is_err() => {
                *self.socket.lock() = bind(&[self.address])?;
                Ok(None)
            }
            Err(cause) if is_transient(&cause) => Ok(None),
            result => result,
        }
    }
}

fn bind(addresses: &[SocketAddr]) -> io::Result<Arc<Descriptor<TcpListener>>> {
    let socket = Descriptor::socket(|| TcpListener::bind(addresses))?;
    socket.get()?.set_nonblocking(cfg!(unix))?;
    Ok(Arc::new(socket))
}

fn is_transient(cause: &io::Error) -> bool {
    use ErrorKind::*;
    matches!(cause.kind(), WouldBlock | Interrupted | ConnectionAborted)
}

/// Where a client on this machine finds a socket that is bound to `address`.
fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(match address {
            SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
            SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
        });
    }
    address
}
