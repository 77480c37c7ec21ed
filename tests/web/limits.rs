//! Where the server listens, what it refuses, and clients that misbehave.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use support::Program;

use crate::{Answer, Service, threads};

#[test]
fn it_listens_on_loopback_and_refuses_foreign_hosts() {
    let service = Service::start("idle", "web:0,quiet");
    assert!(service.address.ip().is_loopback());
    assert!(!service.running.stderr().contains("beyond loopback"));
    let asking = |host: &str| {
        let request = format!("GET /debug/pprof/heap HTTP/1.1\r\nhOsT: {host}\r\n\r\n");
        Answer::read(service.send(request))
    };
    for host in ["localhost:8080", "127.0.0.1", "[::1]:1"] {
        asking(host).profile();
    }
    for host in ["site.example", "localhost.site.example:6060"] {
        asking(host).assert_refusal(403, "localhost");
    }
}

#[test]
fn a_port_in_use_is_an_error_that_says_what_to_do() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let program = Program::new("served").args(["idle", &format!("web:{address}")]);
    let error: String = program.run().truth("refused");
    assert!(error.contains(&address.to_string()) && error.contains("web:0"));
}

#[test]
fn bad_requests_are_refused_with_their_reason() {
    let service = Service::start("idle", "web:0");
    for seconds in ["0", "-1", "601", "1e99", "NaN", "soon"] {
        let answer = service.get(&format!("profile?seconds={seconds}"));
        answer.assert_refusal(400, "at most 600");
    }
    service.get("nothing").assert_refusal(404, "/debug/pprof/");
    let long = "a".repeat(20_000);
    let many = "A: b\r\n".repeat(65);
    let post = "POST /debug/pprof/symbol HTTP/1.1\r\n";
    for (request, status, words) in [
        (format!("GET /{long}"), 431, "16384 bytes"),
        (format!("GET / HTTP/1.1\r\n{many}\r\n"), 431, "64 headers"),
        (
            format!("{post}Content-Length: 2000000\r\n\r\n"),
            413,
            "most",
        ),
        (format!("{post}Content-Length: -1\r\n\r\n"), 400, "Length"),
        (format!("{post}Transfer-Encoding: x\r\n\r\n"), 411, "Length"),
        ("DELETE / HTTP/1.1\r\n\r\n".into(), 405, "GET"),
        ("\x16\x03\x01 hello".into(), 400, "HTTP"),
    ] {
        Answer::read(service.send(request)).assert_refusal(status, words);
    }
    let head = Answer::read(service.send("HEAD /debug/pprof/ HTTP/1.1\n\n"));
    assert!(head.status == 200 && head.body.is_empty());
}

#[test]
fn a_request_that_stalls_or_trickles_runs_out_of_time() {
    let service = Service::start("idle", "web:0");
    let silent = service.send("");
    let mut trickling = service.send("GET /");
    trickling.set_nonblocking(true).unwrap();
    while trickling.peek(&mut [0]).is_err() {
        trickling.write_all(b"a").unwrap();
        thread::sleep(Duration::from_millis(100));
    }
    trickling.set_nonblocking(false).unwrap();
    for socket in [silent, trickling] {
        Answer::read(socket).assert_refusal(408, "5 s");
    }
}

#[test]
fn stalled_clients_give_way_and_busy_ones_are_limited() {
    let mut service = Service::start("idle", "web:0");
    let stalled: Vec<_> = (0..64).map(|_| service.send("GET /")).collect();
    thread::sleep(Duration::from_millis(1500));
    service.get("heap").profile();
    drop(stalled);
    service.until_clients(0);

    let busy: Vec<_> = (0..64).map(|_| service.ask("block?seconds=600")).collect();
    service.until_clients(64);
    let mut refusal = [0; 12];
    service.send("").read_exact(&mut refusal).unwrap();
    assert_eq!(&refusal, b"HTTP/1.1 503");
    drop(busy);
    service.until_clients(0);
    service.get("heap").profile();
}

#[test]
fn only_eight_traces_are_held_in_memory() {
    let mut service = Service::start("idle", "web:0");
    let _held: Vec<_> = (0..8).map(|_| service.ask("trace?seconds=600")).collect();
    service.running.until("eight traces", |running| {
        (threads(running, "profiled-trace") == 8).then_some(())
    });
    service.get("trace").assert_refusal(503, "8 traces");
}

#[test]
fn a_client_that_hangs_up_ends_its_recording() {
    let mut service = Service::start("busy", "web:0");
    let pid = service.running.pid();
    let samplers = move || {
        let files = std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap();
        let links = files.filter_map(|it| std::fs::read_link(it.ok()?.path()).ok());
        let events = links.filter(|it| it.to_string_lossy().contains("perf_event"));
        let timers = std::fs::read_to_string(format!("/proc/{pid}/timers"));
        events.count() + timers.unwrap_or_default().matches("ID:").count()
    };
    let before = samplers();
    let clients = ["profile", "wall", "trace", "report"];
    let clients = clients.map(|name| service.ask(&format!("{name}?seconds=600")));
    service.until_clients(4);
    service.running.until("the recordings to start", |running| {
        (samplers() > before && threads(running, "profiled-trace") > 0).then_some(())
    });
    drop(clients);
    service.until_clients(0);
    service.running.until("the recordings to end", |running| {
        (samplers() == before && threads(running, "profiled-trace") == 0).then_some(())
    });
}

#[test]
fn dropping_the_guard_hangs_up_and_frees_the_port() {
    let mut service = Service::start("idle", "web:0");
    service.get("heap").profile();
    let clients = [service.ask("profile?seconds=600"), service.send("GET")];
    service.until_clients(2);
    service.stop();
    assert_eq!(threads(&service.running, "profiled-web"), 0);
    TcpListener::bind(service.address).unwrap();
    for mut client in clients {
        assert_eq!(client.read(&mut [0]).unwrap_or(0), 0);
    }
}

#[test]
fn a_waiting_client_does_not_hold_up_a_signal() {
    let mut service = Service::start("idle", "web:0,cpu:cpu");
    let _client: TcpStream = service.ask("profile?seconds=600");
    service.until_clients(1);
    // By the first checkpoint, the signal's handler is in place.
    service.running.file("cpu");
    service.running.signal(support::SIGTERM);
    let run = service.running.wait();
    assert_eq!(run.signal(), Some(support::SIGTERM));
    assert!(run.stderr.contains("wrote cpu"));
}
