//! The `/debug/pprof/` server of a running program, on loopback and on a port that is free.

#![cfg(target_os = "linux")]

mod endpoints;
mod limits;

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use support::{Profile, Program, Running};

const MIB: f64 = (1 << 20) as f64;

struct Service {
    running: Running,
    address: SocketAddr,
}

impl Service {
    fn start(scenario: &str, spec: &str) -> Self {
        Self::of(Program::new("served").args([scenario, spec]))
    }

    fn of(program: Program) -> Self {
        let mut running = program.spawn();
        running.truth::<bool>("ready");
        let stderr = running.stderr();
        let url = stderr.split_once("serving http://").expect("a URL").1;
        let address = url.split_once('/').unwrap().0.parse().unwrap();
        Self { running, address }
    }

    fn url(&self, endpoint: &str) -> String {
        format!("http://{}/debug/pprof/{endpoint}", self.address)
    }

    /// Connects and sends `bytes`.
    fn send(&self, bytes: impl AsRef<[u8]>) -> TcpStream {
        let mut socket = TcpStream::connect(self.address).unwrap();
        let patience = Duration::from_secs(100);
        socket.set_read_timeout(Some(patience)).unwrap();
        socket.write_all(bytes.as_ref()).unwrap();
        socket
    }

    /// Sends a request, and leaves its answer unread.
    fn ask(&self, endpoint: &str) -> TcpStream {
        let host = self.address;
        self.send(format!(
            "GET /debug/pprof/{endpoint} HTTP/1.1\r\nHost: {host}\r\n\r\n"
        ))
    }

    fn get(&self, endpoint: &str) -> Answer {
        Answer::read(self.ask(endpoint))
    }

    /// Waits until just `count` threads are serving clients.
    fn until_clients(&mut self, count: usize) {
        self.running.until("the clients' threads", |running| {
            (threads(running, "profiled-client") == count).then_some(())
        });
    }

    /// Makes the program drop its guard.
    fn stop(&mut self) {
        self.running.proceed();
        self.running.truth::<bool>("dropped");
    }
}

/// How many of the program's threads have a name that starts with `prefix`.
fn threads(running: &Running, prefix: &str) -> usize {
    let tasks = std::fs::read_dir(format!("/proc/{}/task", running.pid())).unwrap();
    let names = tasks.filter_map(|it| std::fs::read_to_string(it.ok()?.path().join("comm")).ok());
    names.filter(|name| name.starts_with(prefix)).count()
}

struct Answer {
    status: u16,
    head: String,
    body: Vec<u8>,
}

impl Answer {
    fn read(mut socket: TcpStream) -> Self {
        let mut bytes = Vec::new();
        socket.read_to_end(&mut bytes).unwrap();
        let end = bytes.windows(4).position(|it| it == b"\r\n\r\n");
        let body = bytes.split_off(end.expect("a whole head") + 4);
        let head = String::from_utf8(bytes).unwrap();
        let status = head[9..12].parse().unwrap();
        Self { status, head, body }
    }

    fn has(&self, header: &str) -> bool {
        self.head.lines().any(|line| line == header)
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    fn profile(&self) -> Profile {
        assert_eq!(self.status, 200, "{}", self.text());
        assert!(self.has("Content-Type: application/octet-stream"));
        assert!(self.has("X-Content-Type-Options: nosniff"));
        assert!(self.has(&format!("Content-Length: {}", self.body.len())));
        assert!(self.head.contains("Content-Disposition: attachment"));
        assert!(self.head.contains(".pprof\""));
        Profile::decode(&self.body)
    }

    #[track_caller]
    fn assert_refusal(&self, status: u16, words: &str) {
        assert_eq!(self.status, status, "{}", self.text());
        assert!(self.has("X-Go-Pprof: 1") && self.has("Content-Type: text/plain; charset=utf-8"));
        assert!(self.text().contains(words), "{}", self.text());
    }
}
