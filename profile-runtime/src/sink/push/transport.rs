//! The connections of `ureq`, on descriptors that stay safe if the program closes them.

use std::fmt;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use socket2::{Domain, SockRef, Socket, Type};
use ureq::unversioned::transport::{
    Buffers, ConnectProxyConnector, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout,
    RustlsConnector, Transport,
};

use crate::sys::descriptor::Descriptor;

/// For each of connecting, sending and receiving.
pub(super) const TIMEOUT: Duration = Duration::from_secs(10);

/// The chain that `ureq` has by default, but for its TCP.
pub(super) fn connector() -> impl Connector {
    let proxy = ().chain(ConnectProxyConnector::default());
    proxy.chain(Tcp).chain(RustlsConnector::default())
}

#[derive(Debug)]
struct Tcp;

impl<Tunnel: Transport> Connector<Tunnel> for Tcp {
    type Out = Either<Tunnel, Connection>;

    fn connect(
        &self,
        details: &ConnectionDetails<'_>,
        tunnel: Option<Tunnel>,
    ) -> Result<Option<Self::Out>, ureq::Error> {
        if let Some(tunnel) = tunnel {
            return Ok(Some(Either::A(tunnel)));
        }
        // Each address gets its share of the time, so that one which is silent leaves some over.
        let timeout = TIMEOUT / details.addrs.len().clamp(1, 4) as u32;
        let mut socket = Err(ErrorKind::AddrNotAvailable.into());
        for &address in &details.addrs {
            socket = socket.or_else(|_| connect(address, timeout));
        }
        let config = details.config;
        Ok(Some(Either::B(Connection {
            socket: socket?,
            buffers: LazyBuffers::new(config.input_buffer_size(), config.output_buffer_size()),
        })))
    }
}

fn connect(address: SocketAddr, timeout: Duration) -> io::Result<Descriptor<TcpStream>> {
    let create = || Socket::new(Domain::for_address(address), Type::STREAM, None);
    let socket = Descriptor::socket(|| create().map(TcpStream::from))?;
    SockRef::from(socket.get()?).connect_timeout(&address.into(), timeout)?;
    socket.get()?.set_nodelay(true)?;
    Ok(socket)
}

struct Connection {
    socket: Descriptor<TcpStream>,
    buffers: LazyBuffers,
}

impl Transport for Connection {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        let (socket, mut rest) = (&self.socket, &self.buffers.output()[..amount]);
        let _ = socket.get()?.set_write_timeout(limit(timeout));
        while !rest.is_empty() {
            rest = &rest[transfer(timeout, || socket.get()?.write(rest))?..];
        }
        Ok(())
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        let (socket, input) = (&self.socket, self.buffers.input_append_buf());
        let _ = socket.get()?.set_read_timeout(limit(timeout));
        let length = transfer(timeout, || socket.get()?.read(input))?;
        self.buffers.input_appended(length);
        Ok(length > 0)
    }

    /// An idle connection that has anything to read, even its end, can't be used again.
    fn is_open(&mut self) -> bool {
        let is_silent = |socket: &TcpStream| {
            socket.set_nonblocking(true)?;
            let is_silent =
                (socket.peek(&mut [0])).is_err_and(|it| it.kind() == ErrorKind::WouldBlock);
            socket.set_nonblocking(false).map(|()| is_silent)
        };
        self.socket.get().and_then(is_silent).unwrap_or(false)
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Connection")
    }
}

fn limit(timeout: NextTimeout) -> Option<Duration> {
    Some(timeout.not_zero().map_or(TIMEOUT, |it| *it))
}

/// One read or write, whose running out of time is named as `ureq` names it.
fn transfer(
    timeout: NextTimeout,
    mut call: impl FnMut() -> io::Result<usize>,
) -> Result<usize, ureq::Error> {
    loop {
        match call() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                return Err(ureq::Error::Timeout(timeout.reason));
            }
            result => return Ok(result?),
        }
    }
}
