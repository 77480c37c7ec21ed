//! Wakes a thread that waits in `accept`, by connecting to its socket.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

/// Where the socket is reached.
pub struct Interrupter(SocketAddr);

impl Interrupter {
    pub fn new(listener: &TcpListener) -> io::Result<Self> {
        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(match address {
                SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
                SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
            });
        }
        Ok(Self(address))
    }

    pub fn interrupt(&self) -> io::Result<()> {
        TcpStream::connect_timeout(&self.0, Duration::from_secs(1)).map(drop)
    }
}
