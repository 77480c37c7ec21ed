//! The ways in which a recorded program ends.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, io, process, thread};

use programs::{arg, truth, wait_for_test};

use crate::{limit_file_size, start, work};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static REPLACED: AtomicUsize = AtomicUsize::new(0);

pub fn returns() {
    let _guard = start();
    work();
    println!("done");
}

pub fn panics() {
    let _guard = start();
    work();
    panic!("on purpose");
}

pub fn panics_past_its_own_hook() {
    let _guard = start();
    std::panic::set_hook(Box::new(|_| println!("own hook")));
    work();
    panic!("on purpose");
}

pub fn exits() {
    let _guard = start();
    work();
    process::exit(7);
}

pub fn exits_while_stderr_is_locked() {
    let _guard = start();
    work();
    let _locked = io::stderr().lock();
    thread::spawn(|| process::exit(7)).join().unwrap();
}

pub fn exits_while_another_thread_finishes() {
    let guard = start();
    work();
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        sender.send(()).unwrap();
        drop(guard);
    });
    receiver.recv().unwrap();
    thread::sleep(Duration::from_micros(arg(2)));
    process::exit(7);
}

pub fn serves() {
    let guard = start();
    work();
    truth("ready", true);
    programs::work_until_test();
    truth("errors", guard.errors().len());
}

/// Handles SIGINT from before the recording, and takes its time.
pub fn cleans_up() {
    handle_sigint();
    let _guard = start();
    wait_then_clean_up();
}

/// Replaces our handler and calls it, as signal-hook does.
pub fn chains_handlers() {
    let _guard = start();
    wait_for_test();
    handle_sigint();
    truth("chained", REPLACED.load(SeqCst) != libc::SIG_DFL);
    wait_then_clean_up();
}

fn handle_sigint() {
    extern "C" fn handler(signal: i32) {
        let replaced = REPLACED.load(SeqCst);
        if replaced != libc::SIG_DFL {
            // SAFETY: it is the handler that `signal` gave back.
            unsafe { std::mem::transmute::<usize, extern "C" fn(i32)>(replaced)(signal) };
        }
        INTERRUPTED.store(true, SeqCst);
    }
    // SAFETY: the handler is async-signal-safe.
    REPLACED.store(
        unsafe { libc::signal(libc::SIGINT, handler as extern "C" fn(i32) as usize) },
        SeqCst,
    );
}

fn wait_then_clean_up() {
    truth("ready", true);
    while !INTERRUPTED.load(SeqCst) {
        thread::sleep(Duration::from_millis(10));
    }
    thread::sleep(Duration::from_secs(1));
    work();
    println!("cleaned up");
}

pub fn forks() {
    let guard = start();
    work();
    for ending in ["return", "exit", "sigterm"] {
        // SAFETY: the child only drops the guard and ends.
        let child = unsafe { libc::fork() };
        match (child, ending) {
            (0, "return") => return drop(guard),
            (0, "exit") => process::exit(0),
            // SAFETY: `raise` has no preconditions.
            (0, _) => process::exit(unsafe { libc::raise(libc::SIGTERM) }),
            _ => {}
        }
        let mut status = 0;
        // SAFETY: `status` is valid.
        assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
        truth(ending, status);
        truth("waiting", ending);
        wait_for_test();
    }
    truth("files", fs::read_dir(".").unwrap().count());
}

pub fn moves_away() {
    let _guard = start();
    fs::create_dir("elsewhere").unwrap();
    std::env::set_current_dir("elsewhere").unwrap();
    work();
}

pub fn has_a_broken_stderr() {
    let (_, writer) = io::pipe().unwrap();
    // SAFETY: both calls take plain numbers.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        libc::dup2(std::os::fd::AsRawFd::as_raw_fd(&writer), 2);
    }
    returns();
}

pub fn has_a_file_size_limit() {
    let guard = start();
    work();
    limit_file_size(400);
    truth("failed", guard.finish().is_err());
}
