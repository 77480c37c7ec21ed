//! Programs that go on in another process, or try to.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, Command};
use std::time::Duration;
use std::{env, thread};

use programs::{arg, truth};

use super::{allocate, work};

fn fork() -> bool {
    // SAFETY: the program has one thread of its own.
    let child = unsafe { libc::fork() };
    assert!(child >= 0);
    child == 0
}

/// Argument: how. It then works until the file `stop` exists, for a minute at most.
pub fn becomes_a_daemon() {
    let stop = env::current_dir().unwrap().join("stop");
    // SAFETY: these calls take plain numbers, or a null pointer where that is allowed.
    unsafe {
        match &*arg::<String>(1) {
            "libc" => assert_eq!(libc::daemon(1, 1), 0),
            "one_fork" if fork() => assert!(libc::setsid() > 0),
            "two_forks" if fork() => {
                assert!(libc::setsid() > 0);
                allocate();
                (!fork()).then(|| process::exit(0));
            }
            "two_forks" => process::exit((libc::wait(std::ptr::null_mut()) < 0).into()),
            _ => process::exit(0),
        }
    }
    env::set_current_dir("/").unwrap();
    truth("daemon", process::id());
    serve(&stop);
}

#[inline(never)]
fn serve(stop: &Path) {
    for _ in (0..1000).take_while(|_| !stop.exists()) {
        work();
        thread::sleep(Duration::from_millis(20));
    }
    work();
}

pub fn fails_to_exec() {
    truth(
        "error",
        format!("{:?}", Command::new("no-such-program").exec().kind()),
    );
    work();
}

/// With its one thread, so that samples and chores come in the middle of a fork.
pub fn forks_all_the_time() {
    work();
    for _ in 0..2000 {
        // SAFETY: `_exit` takes any status, and `wait` a null pointer.
        unsafe {
            fork().then(|| libc::_exit(0));
            assert!(libc::wait(std::ptr::null_mut()) > 0);
        }
    }
}

/// As a terminal's spawner does, each child leaves the session and allocates before its `exec`.
pub fn spawns_in_new_sessions() {
    work();
    for _ in 0..2 {
        thread::spawn(|| {
            loop {
                thread::spawn(allocate).join().unwrap();
            }
        });
    }
    for _ in 0..300 {
        let mut command = Command::new("true");
        // SAFETY: glibc lets a forked child allocate.
        unsafe {
            command.pre_exec(|| {
                libc::setsid();
                std::fs::read_dir("/dev/fd").map(drop)
            })
        };
        let output = command.output().unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{output:?}"
        );
    }
}
