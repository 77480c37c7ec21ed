//! One HTTP/1.1 request and its response, within limits of size and time.

use std::fmt::Write as _;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

use super::host::Hosts;
use super::message::{Request, Response};
use crate::sys::descriptor::Descriptor;

/// The most bytes in a request's line and headers, and the most headers.
const MAX_HEAD: usize = 16 << 10;
const MAX_HEADERS: usize = 64;

/// Only `symbol` has a use for a body.
const MAX_BODY: usize = 1 << 20;

/// The time for a whole request, however it trickles in.
const REQUEST_TIME: Duration = Duration::from_secs(5);

/// The time for a whole response, and for any progress with it.
const RESPONSE_TIME: Duration = Duration::from_secs(120);
const RESPONSE_IDLE: Duration = Duration::from_secs(10);

/// How long what a refused client still sends is read. Closing sooner would reset the connection,
/// and the client might never see the refusal.
const LINGER: Duration = Duration::from_secs(1);

/// Nothing wakes a read whose socket the program has closed, so none waits longer than this.
const MAX_READ_WAIT: Duration = Duration::from_secs(1);

pub(super) struct Exchange<'a> {
    socket: &'a Descriptor<TcpStream>,
    wants_body: bool,
}

/// What a request's line and headers say.
struct Head {
    request: Request,
    length: usize,
    body_length: usize,
    expects_continue: bool,
}

impl<'a> Exchange<'a> {
    pub(super) fn new(socket: &'a Descriptor<TcpStream>) -> Self {
        if let Ok(socket) = socket.get() {
            // On macOS it inherits the listener's mode.
            let _ = socket.set_nonblocking(false);
            let _ = socket.set_nodelay(true);
            let _ = socket.set_write_timeout(Some(RESPONSE_IDLE));
        }
        Self {
            socket,
            wants_body: true,
        }
    }

    /// The request, or the response that refuses it.
    pub(super) fn read(&mut self, hosts: &Hosts) -> Result<Request, Response> {
        let deadline = Instant::now() + REQUEST_TIME;
        let mut bytes = Vec::new();
        let mut head = loop {
            self.read_more(&mut bytes, deadline)?;
            self.wants_body = !bytes.starts_with(b"HEAD ");
            match parse(&bytes[..bytes.len().min(MAX_HEAD)], hosts)? {
                Some(head) => break head,
                None if bytes.len() >= MAX_HEAD => return Err(head_too_large()),
                None => {}
            }
        };
        if head.expects_continue {
            let _ = self.send(b"HTTP/1.1 100 Continue\r\n\r\n");
        }
        while bytes.len() < head.length + head.body_length {
            self.read_more(&mut bytes, deadline)?;
        }
        head.request.body = bytes[head.length..][..head.body_length].to_vec();
        Ok(head.request)
    }

    /// Waits for `time`. Returns `false` as soon as the client hangs up, or sends without end.
    pub(super) fn stays_connected_for(&self, time: Duration) -> bool {
        let deadline = Instant::now() + time;
        let mut ignored = Vec::new();
        while ignored.len() <= MAX_HEAD {
            if let Err(error) = self.receive(&mut ignored, deadline) {
                return error.kind() == ErrorKind::TimedOut;
            }
        }
        false
    }

    /// Sends the response, and ends the connection.
    pub(super) fn finish(self, response: Response) {
        let deadline = Instant::now() + RESPONSE_TIME;
        let head = head_of(&response);
        let body = if self.wants_body {
            &response.body[..]
        } else {
            &[]
        };
        for mut rest in [head.as_bytes(), body] {
            while !rest.is_empty() {
                match self.send(rest) {
                    Ok(sent @ 1..) if Instant::now() < deadline => rest = &rest[sent..],
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    _ => return,
                }
            }
        }
        drop(response);
        let _ = self.socket.get().map(|it| it.shutdown(Shutdown::Write));
        let (deadline, mut ignored) = (Instant::now() + LINGER, Vec::new());
        while Instant::now() < deadline && self.receive(&mut ignored, deadline).is_ok() {
            ignored.clear();
        }
    }

    fn send(&self, bytes: &[u8]) -> io::Result<usize> {
        self.socket.get()?.write(bytes)
    }

    fn read_more(&self, bytes: &mut Vec<u8>, deadline: Instant) -> Result<(), Response> {
        let late = || {
            let seconds = REQUEST_TIME.as_secs();
            Response::error(408, &format!("a request must arrive within {seconds} s"))
        };
        match self.receive(bytes, deadline) {
            Ok(()) if Instant::now() < deadline => Ok(()),
            Err(error) if error.kind() != ErrorKind::TimedOut => {
                Err(Response::error(400, "the request is cut short"))
            }
            _ => Err(late()),
        }
    }

    /// Appends at least one byte. It looks for one even if `deadline` has passed.
    fn receive(&self, bytes: &mut Vec<u8>, deadline: Instant) -> io::Result<()> {
        let mut buffer = [0; 4096];
        loop {
            // The kernel rounds a timeout up by as much as an eighth, so the wait is made in steps.
            let left = deadline.saturating_duration_since(Instant::now());
            let step = MAX_READ_WAIT.min(left * 3 / 4 + Duration::from_micros(1));
            self.socket.get()?.set_read_timeout(Some(step))?;
            match self.socket.get()?.read(&mut buffer) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(length) => {
                    bytes.extend_from_slice(&buffer[..length]);
                    return Ok(());
                }
                Err(error) => match error.kind() {
                    ErrorKind::WouldBlock | ErrorKind::TimedOut if Instant::now() >= deadline => {
                        return Err(ErrorKind::TimedOut.into());
                    }
                    // Windows reports a timeout as `TimedOut`, and Unix as `WouldBlock`.
                    ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted => {}
                    _ => return Err(error),
                },
            }
        }
    }
}

/// Answers without waiting for anything, not even for the request.
pub(super) fn refuse(socket: &Descriptor<TcpStream>, response: &Response) {
    if let Ok(mut socket) = socket.get()
        && socket.set_nonblocking(true).is_ok()
    {
        let _ = socket.read(&mut [0; 4096]);
        let _ = socket.write(&[head_of(response).as_bytes(), &response.body].concat());
        let _ = socket.shutdown(Shutdown::Write);
    }
}

/// `None` until the head is whole.
fn parse(bytes: &[u8], hosts: &Hosts) -> Result<Option<Head>, Response> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut parsed = httparse::Request::new(&mut headers);
    let length = match parsed.parse(bytes) {
        Ok(httparse::Status::Complete(length)) => length,
        Ok(httparse::Status::Partial) => return Ok(None),
        Err(httparse::Error::TooManyHeaders) => return Err(head_too_large()),
        Err(cause) => return Err(Response::error(400, &format!("not plain HTTP/1: {cause}"))),
    };
    let values = |name: &'static str| {
        let named = move |header: &&httparse::Header<'_>| header.name.eq_ignore_ascii_case(name);
        let headers = parsed.headers.iter().filter(named);
        headers.map(|header| String::from_utf8_lossy(header.value.trim_ascii()))
    };
    if let Some(host) = values("Host").find(|host| !hosts.allow(host)) {
        let message = format!("this server is on loopback: ask for localhost, not `{host}`");
        return Err(Response::error(403, &message));
    }
    if !matches!(parsed.method, Some("GET" | "HEAD" | "POST")) {
        return Err(Response::error(405, "use GET").with("Allow", "GET, HEAD, POST"));
    }
    if values("Transfer-Encoding").next().is_some() {
        return Err(Response::error(411, "a body needs a Content-Length"));
    }
    let body_length = match values("Content-Length").next().map(|it| it.parse()) {
        None => 0,
        Some(Ok(length @ ..=MAX_BODY)) => length,
        Some(Ok(_)) => {
            let message = format!("a body may have {MAX_BODY} bytes at most");
            return Err(Response::error(413, &message));
        }
        Some(Err(_)) => return Err(Response::error(400, "Content-Length is not a length")),
    };
    let target = parsed.path.unwrap_or_default();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    Ok(Some(Head {
        request: Request {
            path: path.into(),
            query: query.into(),
            body: Vec::new(),
        },
        length,
        body_length,
        expects_continue: values("Expect").any(|it| it.eq_ignore_ascii_case("100-continue")),
    }))
}

fn head_too_large() -> Response {
    let limits = format!("{MAX_HEAD} bytes and {MAX_HEADERS} headers");
    Response::error(431, &format!("a request's head may have {limits} at most"))
}

fn head_of(response: &Response) -> String {
    let reason = match response.status {
        200 => "OK",
        302 => "Found",
        400 => "Bad Request",
        403 => "Forbidden",
        404 => "Not Found",
        405 => "Method Not Allowed",
        408 => "Request Timeout",
        411 => "Length Required",
        413 => "Content Too Large",
        431 => "Request Header Fields Too Large",
        503 => "Service Unavailable",
        _ => "Internal Server Error",
    };
    let mut head = format!("HTTP/1.1 {} {reason}\r\n", response.status);
    for (name, value) in &response.headers {
        let _ = write!(head, "{name}: {value}\r\n");
    }
    let length = response.body.len();
    head + &format!("Content-Length: {length}\r\nConnection: close\r\n\r\n")
}
