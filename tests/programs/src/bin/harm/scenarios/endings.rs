//! The ways to end. Whatever a program does after its end shows on stdout or in its files.

use std::hint::black_box;
use std::net::UdpSocket;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, Command};
use std::time::Duration;
use std::{fs, thread};

use programs::{arg, truth};

use super::{allocate, handle, raise, work};

/// Arguments: how, and 1 for one thread or 2 for several.
pub fn ends() {
    let how: String = arg(1);
    let is_killed = !["return", "exit", "_exit", "panic", "exec"].contains(&&*how);
    if arg::<u32>(2) > 1 {
        thread::spawn(receive);
        thread::spawn(|| {
            loop {
                allocate()
            }
        });
        // Even a thread that blocks every signal must not live to see the profile.
        thread::spawn(move || {
            super::signals::block_all();
            while !is_killed || !Path::new("harm_profile_cpu.pprof").exists() {
                thread::sleep(Duration::from_micros(200));
            }
            println!("a thread ran on");
        });
    }
    work();
    fs::write("before", "the end").unwrap();
    print!("unflushed; ");
    match &*how {
        "return" => return,
        "exit" => process::exit(7),
        // SAFETY: it takes any status.
        "_exit" => unsafe { libc::_exit(8) },
        "panic" => panic!("on purpose"),
        "exec" => drop(Command::new("echo").arg("replaced").exec()),
        "abort" => process::abort(),
        "overflow" => drop(black_box(descend(0))),
        "overflow_on_a_thread" => drop(thread::spawn(|| descend(0)).join()),
        "raise" => raise(libc::SIGTERM),
        "kill_from_a_thread" => drop(thread::spawn(kill_itself).join()),
        "reset_and_raise" => {
            handle(libc::SIGINT, reset_and_raise, 0);
            raise(libc::SIGINT);
        }
        "one_shot_handler" => {
            handle(libc::SIGINT, raise_again, libc::SA_RESETHAND);
            raise(libc::SIGINT);
        }
        "broken_pipe" => {
            // SAFETY: the default action needs no handler.
            unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
            let (_, mut writer) = std::io::pipe().unwrap();
            _ = std::io::Write::write(&mut writer, b"x");
        }
        "signalled_while_busy" => {
            truth("\nready", true);
            loop {
                allocate()
            }
        }
        _ => {
            truth("\nready", true);
            receive();
        }
    }
    fs::write("after", "the end").unwrap();
}

/// With a time limit, this call fails at any handled signal, whatever `SA_RESTART` says.
fn receive() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket
        .set_read_timeout(Some(Duration::from_secs(600)))
        .unwrap();
    println!("received {:?}", socket.recv(&mut [0; 16]));
}

fn kill_itself() {
    // SAFETY: the signal goes to this process.
    unsafe { libc::kill(libc::getpid(), libc::SIGHUP) };
    println!("kill returned");
}

#[inline(never)]
fn descend(depth: u64) -> u64 {
    let block = black_box(vec![depth; 64]);
    programs::spin(100);
    if depth == u64::MAX {
        0
    } else {
        descend(depth + 1) + block[0]
    }
}

extern "C" fn reset_and_raise(signal: i32) {
    // SAFETY: the default action needs no handler.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
    raise(signal);
}

extern "C" fn raise_again(signal: i32) {
    raise(signal);
}

/// Deletes a file once a child has ended, which Ctrl-C makes it do early. Argument: on a thread?
pub fn backs_up() {
    // SAFETY: the call takes plain numbers.
    assert_eq!(unsafe { libc::setpgid(0, 0) }, 0);
    work();
    let steps = || {
        fs::write("original", "precious").unwrap();
        _ = Command::new("sh")
            .args(["-c", "echo ready=true; exec sleep 600"])
            .status();
        fs::remove_file("original").unwrap();
    };
    if arg(1) {
        thread::spawn(steps).join().unwrap()
    } else {
        steps()
    }
}

/// Argument: whether it has a second thread.
pub fn exits_in_a_handler() {
    extern "C" fn quit(_: i32) {
        process::exit(0)
    }
    if arg(1) {
        thread::spawn(|| ()).join().unwrap();
    }
    work();
    handle(libc::SIGALRM, quit, 0);
    // SAFETY: a zeroed timer is valid, and the pointer is to it.
    unsafe {
        let mut timer: libc::itimerval = std::mem::zeroed();
        timer.it_value.tv_usec = 10_000;
        libc::setitimer(libc::ITIMER_REAL, &timer, std::ptr::null_mut());
    }
    loop {
        allocate()
    }
}

#[profiled::profiled(cpu = "job.pprof")]
fn job() {
    work();
}

/// A function owns a recording on the smallest stack that a thread can have, and then it exits.
pub fn exits_on_a_small_stack() {
    let steps = || {
        job();
        process::exit(0)
    };
    _ = thread::Builder::new()
        .stack_size(16 << 10)
        .spawn(steps)
        .unwrap()
        .join();
}
