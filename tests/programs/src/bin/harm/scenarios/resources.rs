//! Programs that have no thread or address space to spare.

use std::hint::black_box;
use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use programs::{arg, truth};

use super::work;

fn threads() -> usize {
    fs::read_dir("/proc/self/task").unwrap().count()
}

#[profiled::profiled]
fn step() {
    programs::spin(20);
}

/// Computes without allocating, until the checkpoint that argument 1 names has been written.
pub fn stays_single_threaded() {
    unsafe extern "C" {
        static __libc_single_threaded: u8;
    }
    let checkpoint: String = arg(1);
    work();
    programs::repeat_for!(Duration::from_millis(100), (0..1000).for_each(|_| step()));
    while !Path::new(&checkpoint).exists() {
        programs::spin(1_000_000);
    }
    truth("threads", threads());
    // SAFETY: libc writes the flag only as a thread is created. The kernel grants this `unshare`
    // to a process with one thread, and then changes nothing.
    unsafe {
        truth(
            "libc_knows_of_one",
            (&raw const __libc_single_threaded).read_volatile(),
        );
        truth("unshare", libc::unshare(libc::CLONE_THREAD));
    }
    programs::wait_for_test();
}

/// Its first thread only sleeps from then on.
pub fn starts_a_thread_later() {
    work();
    truth("threads", threads());
    thread::spawn(programs::wait_for_test).join().unwrap();
}

/// Argument: how many threads it starts first. Prints its address space, in KiB.
pub fn fills_its_address_space() {
    (0..arg(1)).for_each(|_: u32| thread::spawn(|| ()).join().unwrap());
    programs::burn(Duration::from_millis(700));
    black_box(vec![1u8; 8 << 20]);
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let size = status
        .lines()
        .find_map(|it| it.strip_prefix("VmSize:"))
        .unwrap();
    truth("kib", size.trim().trim_end_matches(" kB"));
}
