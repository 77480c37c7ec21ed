//! The trials that start other processes, or look at what all of this one shares.

use std::ffi::{c_int, c_void};
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::library::LOADER;
use crate::trials::{self, digest};

/// The first argument of the program when a trial has started it.
pub const CHILD: &str = "child";

/// The child allocates, runs marks and takes the loader's lock. Half of them run exit handlers.
pub fn forks(input: u64) -> u64 {
    extern "C" fn stop(_: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
        1
    }
    let quiet_loader = LOADER.write();
    // SAFETY: libc keeps its allocator usable in the child, and no trial holds the loader's locks.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: the callback ignores its arguments, and the process ends here.
        unsafe {
            libc::dl_iterate_phdr(Some(stop), std::ptr::null_mut());
            let status = (trials::computing(input) ^ trials::futures(input)) as c_int & 0x7f;
            if input & 1 == 0 {
                libc::exit(status)
            } else {
                libc::_exit(status)
            }
        }
    }
    drop(quiet_loader);
    assert!(child > 0);
    let mut status = 0;
    // SAFETY: the pointer is to a live number.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    status as u64
}

pub fn execs(input: u64) -> u64 {
    let mut command = Command::new("/proc/self/exe");
    command.args([CHILD, &input.to_string()]);
    if input & 1 == 0 {
        // SAFETY: the closure does nothing. It makes std use `fork` and not `posix_spawn`.
        unsafe { command.pre_exec(|| Ok(())) };
    }
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    digest(input, &output.stdout)
}

/// Prints what it has inherited, none of which a profiler may change.
pub fn child() {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let signals = ["SigPnd", "SigBlk", "SigIgn"];
    for line in status
        .lines()
        .filter(|line| signals.iter().any(|it| line.starts_with(it)))
    {
        println!("{line}");
    }
    println!("{}", std::fs::read_dir("/proc/self/fd").unwrap().count());
    println!("{}", trials::computing(programs::arg(1)));
}

/// A forked child holds no socket and no file of a recording's.
pub fn descriptors(input: u64) -> u64 {
    let quiet_loader = LOADER.write();
    // SAFETY: the child makes only system calls, on values that live until it ends.
    let child = unsafe {
        let child = libc::fork();
        if child == 0 {
            let (mut listens, mut size) = (0i32, 4);
            let is_ours = |number| {
                let flag = (&raw mut listens).cast();
                let is_socket = libc::getsockopt(
                    number,
                    libc::SOL_SOCKET,
                    libc::SO_ACCEPTCONN,
                    flag,
                    &mut size,
                ) == 0;
                // A recording's unfinished file has the sticky bit.
                let mut file: libc::stat = std::mem::zeroed();
                let mode = if libc::fstat(number, &mut file) == 0 {
                    file.st_mode
                } else {
                    0
                };
                is_socket && listens == 1
                    || mode & (libc::S_IFMT | libc::S_ISVTX) == libc::S_IFREG | libc::S_ISVTX
            };
            libc::_exit((3..1024).any(is_ours).into());
        }
        child
    };
    drop(quiet_loader);
    let mut status = 0;
    // SAFETY: the pointer is to a live number.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    input ^ status as u64
}

/// Actions read back as they were set, while recordings take and give back the same signals.
pub fn dispositions(input: u64) -> u64 {
    static ALONE: std::sync::Mutex<()> = std::sync::Mutex::new(());
    extern "C" fn nothing(_: c_int) {}
    let (_alone, handler) = (ALONE.lock().unwrap(), nothing as *const () as usize);
    let swap = |signal, new| {
        // SAFETY: the handler does nothing.
        let old = unsafe { libc::signal(signal, new) };
        [libc::SIG_DFL, handler]
            .iter()
            .position(|&it| it == old)
            .map_or(9, |it| it as u8)
    };
    (0..200).fold(input, |state, _| {
        digest(
            state,
            &[
                swap(libc::SIGTERM, handler),
                swap(libc::SIGTERM, libc::SIG_DFL),
            ],
        )
    })
}
