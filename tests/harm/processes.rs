//! A daemon is recorded, and an `exec` that fails ends nothing.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};
use std::{fs, thread};

use support::{Profile, Program, Running};

use crate::{CPU, MEM, assert_recorded, harm};

const WAYS: [&str; 3] = ["two_forks", "one_fork", "libc"];

/// Tells the daemon to end when dropped. The process that was started is gone long before.
struct Daemon(Running);

impl Daemon {
    fn start(program: &Program) -> Self {
        let daemon = Self(program.spawn());
        daemon.until("the daemon", |it| {
            it.stdout().contains("daemon=").then_some(())
        });
        daemon
    }

    #[track_caller]
    fn until<T>(&self, what: &str, probe: impl Fn(&Running) -> Option<T>) -> T {
        let deadline = Instant::now() + Duration::from_secs(60);
        loop {
            match probe(&self.0) {
                Some(found) => return found,
                None => assert!(Instant::now() < deadline, "timed out waiting for {what}"),
            }
            thread::sleep(Duration::from_millis(10));
        }
    }

    fn stop(&self) {
        _ = fs::write(self.0.path("stop"), "");
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.stop();
        let stdout = self.0.stdout();
        let status = format!("/proc/{}/stat", stdout.trim().trim_start_matches("daemon="));
        self.until("its end", |_| {
            fs::read_to_string(&status)
                .map_or(true, |it| it.contains(") Z"))
                .then_some(())
        });
    }
}

#[test]
fn a_daemon_is_recorded_where_its_parent_would_have_been() {
    for program in WAYS
        .into_iter()
        .flat_map(|way| harm(&["becomes_a_daemon", way]))
    {
        let daemon = Daemon::start(&program);
        let serves = |name| {
            program.path(name).exists() && Profile::read(program.path(name)).cum("serve") > 0.0
        };
        daemon.until("a checkpoint", |_| serves(CPU).then_some(()));
        daemon.stop();
        daemon.until("the summary", |it| {
            it.stderr()
                .split_once("work")?
                .1
                .contains(MEM)
                .then_some(())
        });
        assert!(serves(CPU) && serves(MEM));
        assert_eq!(fs::read_dir(program.path("")).unwrap().count(), 3);
    }
}

#[test]
fn a_daemons_port_answers() {
    for program in WAYS
        .into_iter()
        .flat_map(|way| harm(&["becomes_a_daemon", way]))
    {
        let daemon = Daemon::start(&program.env("PROFILED", "web:0"));
        let address = daemon.until("the address", |it| {
            Some(
                it.stderr()
                    .split_once("http://")?
                    .1
                    .split_once('/')?
                    .0
                    .to_owned(),
            )
        });
        daemon.until("its allocations", |_| {
            let (mut socket, mut answer) = (TcpStream::connect(&address).ok()?, String::new());
            socket
                .write_all(b"GET /debug/pprof/allocs?debug=1 HTTP/1.0\r\n\r\n")
                .ok()?;
            socket.read_to_string(&mut answer).ok()?;
            answer.contains("scenarios::work").then_some(())
        });
    }
}

#[test]
fn recording_goes_on_after_an_exec_of_nothing() {
    for program in harm(&["fails_to_exec"]) {
        let run = program.run();
        assert_eq!(run.truth::<String>("error"), "NotFound");
        assert_recorded(&run);
    }
}

#[test]
fn forks_may_come_at_any_moment() {
    for scenario in ["forks_all_the_time", "spawns_in_new_sessions"] {
        for program in harm(&[scenario]) {
            assert_recorded(&program.run());
        }
    }
}
