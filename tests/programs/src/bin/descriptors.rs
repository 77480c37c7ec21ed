//! Programs that treat every descriptor as their own. `PROFILED` holds the spec.

use std::fs::{self, File};
use std::io::Write;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::Mutex;
use std::time::Duration;

use programs::{burn, truth, wait_for_test};

/// Files that stay open while the recording ends, and are checked after that.
static KEPT: Mutex<Vec<File>> = Mutex::new(Vec::new());

#[profiled::profiled]
fn main() {
    programs::scenarios!(closes_all, takes_our_numbers, closes_stderr, forks);
}

fn close_all() {
    for number in 3..1024 {
        // SAFETY: this program holds nothing above its standard streams.
        unsafe { libc::close(number) };
    }
}

/// The numbers that this process has opened. Those that it has inherited stay open across `exec`.
fn open_numbers() -> impl Iterator<Item = i32> {
    // SAFETY: the command only reads flags.
    (3..1024).filter(|&number| unsafe { libc::fcntl(number, libc::F_GETFD) } == libc::FD_CLOEXEC)
}

#[profiled::profiled]
#[inline(never)]
fn step() {
    burn(Duration::from_millis(20));
}

/// Writes to each file between steps, until the test has seen enough, and tells what went wrong.
fn write_records(mut files: Vec<File>) {
    let waiter = std::thread::spawn(wait_for_test);
    let (mut steps, mut errors) = (0, 0);
    while steps < 30 || !waiter.is_finished() {
        for (number, file) in files.iter_mut().enumerate() {
            errors += usize::from(writeln!(file, "{number}").is_err());
        }
        step();
        steps += 1;
    }
    truth("steps", steps);
    truth("errors", errors);
    KEPT.lock().unwrap().extend(files);
    // SAFETY: the function stays loaded.
    unsafe { libc::atexit(report_closed) };
}

extern "C" fn report_closed() {
    let files = KEPT.lock().unwrap();
    truth(
        "closed",
        files.iter().filter(|it| it.metadata().is_err()).count(),
    );
}

fn create_files() -> Vec<File> {
    let create = |number| File::create(format!("data{number}.db")).unwrap();
    (0..4).map(create).collect()
}

/// Closes every descriptor as it starts, as daemons do, and opens four files.
fn closes_all() {
    close_all();
    let files = create_files();
    truth("ready", true);
    write_records(files);
}

/// Later on, puts a file of its own on each number that is open.
fn takes_our_numbers() {
    step();
    truth("started", true);
    wait_for_test();
    let target = |number| {
        Some((
            number,
            fs::read_link(format!("/proc/self/fd/{number}")).ok()?,
        ))
    };
    let mut ours: Vec<_> = open_numbers().filter_map(target).collect();
    // The others are open only for a moment.
    ours.retain(|(_, target)| !target.starts_with("/proc") || target.ends_with("mem"));
    let files = create_files();
    let directory = File::open(".").unwrap();
    let mut copies = Vec::new();
    for (file, (number, target)) in files.iter().cycle().zip(ours) {
        let source = if target.is_dir() { &directory } else { file };
        // SAFETY: `dup2` makes the number this program's own.
        copies.push(unsafe { File::from_raw_fd(libc::dup2(source.as_raw_fd(), number)) });
    }
    truth("taken", copies.len());
    KEPT.lock().unwrap().extend(copies);
    truth("ready", true);
    write_records(files);
}

/// Has a data file on the number of standard error.
fn closes_stderr() {
    step();
    let mut files = Vec::new();
    // SAFETY: nothing in this program writes to standard error.
    unsafe { libc::close(2) };
    while files.last().is_none_or(|it: &File| it.as_raw_fd() != 2) {
        files.push(File::create("data.db").unwrap());
    }
    std::mem::forget(files);
}

/// Forks again and again, and tells the most descriptors that the parent or a child has held.
fn forks() {
    truth("ready", true);
    wait_for_test();
    truth("in_parent", open_numbers().count());
    let mut most = 0;
    for _ in 0..50 {
        burn(Duration::from_millis(2));
        let mut status = 0;
        // SAFETY: the child only makes system calls.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::_exit(open_numbers().count() as i32);
            }
            libc::waitpid(child, &mut status, 0);
        }
        assert!(libc::WIFEXITED(status));
        most = most.max(libc::WEXITSTATUS(status));
    }
    truth("in_child", most);
}
