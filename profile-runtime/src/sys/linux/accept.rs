//! Wakes a thread that waits in `accept`, by shutting its socket down.

use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::OwnedFd;

/// The listening socket, as the type that has `shutdown`.
pub struct Interrupter(TcpStream);

impl Interrupter {
    pub fn new(listener: &TcpListener) -> io::Result<Self> {
        Ok(Self(OwnedFd::from(listener.try_clone()?).into()))
    }

    pub fn interrupt(&self) -> io::Result<()> {
        self.0.shutdown(Shutdown::Both)
    }
}
