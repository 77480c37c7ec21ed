//! `suffer SPEC FAULT before|during` does the same work whatever the fault.

use std::hint::black_box;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::{Barrier, Mutex};
use std::time::Duration;
use std::{env, fs, io, path, thread};

use programs::sandbox::forbid;
use programs::{arg, burn, truth};

const NOBODY: u32 = 65534;

pub fn suffer() {
    run_from_a_copy();
    let (fault, early) = (arg::<String>(2), arg::<String>(3) == "before");
    let (lock, meeting) = (Mutex::new(()), Barrier::new(2));
    thread::scope(|scope| {
        let held = lock.lock().unwrap();
        scope.spawn(|| {
            meeting.wait();
            drop(lock.lock());
        });
        meeting.wait();
        if early {
            inflict(&fault);
        }
        profiled::profile!(arg::<String>(1));
        if !early {
            await_sleep_of_others();
            inflict(&fault);
        }
        truth("result", work());
        drop(held);
    });
}

/// Lasts past the first checkpoint.
#[profiled::profiled]
#[inline(never)]
fn work() -> usize {
    burn(Duration::from_millis(200));
    thread::sleep(Duration::from_millis(1200));
    let blocks: Vec<_> = (0..100).map(|_| black_box(vec![1u8; 50_000])).collect();
    blocks.iter().flatten().map(|&it| usize::from(it)).sum()
}

/// Some faults befall the executable.
fn run_from_a_copy() {
    let (executable, copy) = (
        env::current_exe().unwrap(),
        path::absolute("faults").unwrap(),
    );
    if executable != copy {
        fs::copy(executable, &copy).unwrap();
        panic!("{}", Command::new(copy).args(env::args_os().skip(1)).exec());
    }
}

/// A thread that is still starting can't do without memory, whoever it belongs to.
fn await_sleep_of_others() {
    let is_awake = |task: &fs::DirEntry| {
        fs::read_to_string(task.path().join("status")).is_ok_and(|it| !it.contains("State:\tS"))
    };
    while fs::read_dir("/proc/self/task")
        .unwrap()
        .flatten()
        .filter(is_awake)
        .count()
        > 1
    {
        thread::sleep(Duration::from_millis(1));
    }
}

fn check(result: i32) {
    assert_eq!(result, 0, "{}", io::Error::last_os_error());
}

fn limit(resource: libc::__rlimit_resource_t, most: u64) {
    let limit = libc::rlimit {
        rlim_cur: most,
        rlim_max: most,
    };
    // SAFETY: the pointer is to a live limit.
    check(unsafe { libc::setrlimit(resource, &limit) });
}

fn inflict(fault: &str) {
    let executable = env::current_exe().unwrap();
    let error = |number: i32| libc::SECCOMP_RET_ERRNO | number as u32;
    match fault {
        "descriptors" => limit(libc::RLIMIT_NOFILE, 3),
        "threads" => limit(libc::RLIMIT_NPROC, 1),
        "timers" => limit(libc::RLIMIT_SIGPENDING, 0),
        "mmap" => forbid(libc::SYS_mmap, error(libc::ENOMEM)),
        "mprotect" => forbid(libc::SYS_mprotect, error(libc::EPERM)),
        "perf" => forbid(libc::SYS_perf_event_open, libc::SECCOMP_RET_KILL_PROCESS),
        "proc" => {
            // The working directory, and the program in it, keep their paths under the new root.
            let here = env::current_dir().unwrap();
            fs::create_dir_all(format!("root/{}", here.display())).unwrap();
            fs::hard_link(&executable, format!("root/{}", executable.display())).unwrap();
            std::os::unix::fs::chroot("root").unwrap();
            env::set_current_dir(here).unwrap();
        }
        // SAFETY: nothing of this program's owns the descriptor.
        "stderr" => check(unsafe { libc::close(libc::STDERR_FILENO) }),
        "deleted" => fs::remove_file(executable).unwrap(),
        "replaced" => {
            fs::write("other", "no program at all").unwrap();
            fs::rename("other", executable).unwrap();
        }
        "privileges" => {
            std::os::unix::fs::chown(".", Some(NOBODY), None).unwrap();
            // SAFETY: the call takes any user.
            check(unsafe { libc::setuid(NOBODY) });
        }
        _ => panic!("no fault is called `{fault}`"),
    }
}
