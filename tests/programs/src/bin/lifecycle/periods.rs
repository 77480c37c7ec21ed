//! Programs that run through many periods, or past a memory limit.

use std::hint::black_box;
use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use programs::{arg, process_cpu, truth, wait_for_test};

use crate::{descriptors, limit_file_size, start, status, work};

/// Argument 2 is the number of rounds.
pub fn leaks_slowly() {
    let guard = start();
    let before = process_cpu();
    for _ in 0..arg(2) {
        programs::burn(Duration::from_millis(20));
        leak();
    }
    truth("cpu_ns", (process_cpu() - before).as_nanos());
    drop(guard);
}

#[inline(never)]
fn leak() {
    std::mem::forget(black_box(Vec::<u8>::with_capacity(1000)));
}

/// A limit on file size stands in for a disk that fills up, and is then cleared.
pub fn fills_the_disk() {
    let guard = start();
    let work_until = |done: &dyn Fn() -> bool| {
        while !done() {
            work();
        }
    };
    work_until(&|| Path::new("cpu.pprof.2").exists());
    limit_file_size(300);
    work_until(&|| !guard.errors().is_empty());
    (0..10).for_each(|_| work());
    limit_file_size(libc::RLIM_INFINITY);
    let files = || fs::read_dir(".").unwrap().count();
    let before = files();
    work_until(&|| files() > before + 3);
    truth("errors", guard.finish().unwrap().errors().len());
}

/// The spec writes `cpu-{seq}`. Argument 2 is the number of periods.
pub fn turns_often() {
    let _guard = start();
    let periods: u32 = arg(2);
    for (moment, period) in [("early", periods / 4), ("late", periods)] {
        // The names come and go, so any later one will do.
        let number = |entry: fs::DirEntry| {
            entry
                .file_name()
                .to_str()?
                .strip_prefix("cpu-")?
                .parse()
                .ok()
        };
        while fs::read_dir(".")
            .unwrap()
            .flatten()
            .filter_map(number)
            .max()
            < Some(period)
        {
            programs::burn(Duration::from_micros(500));
            black_box(vec![1u8; 300_000]);
            thread::sleep(Duration::from_millis(2));
        }
        // A write has a file open, and a trace replaces its thread, for an instant.
        let typical = |measure: &dyn Fn() -> usize| {
            let pause = |_: &usize| thread::sleep(Duration::from_millis(1));
            let mut values: Vec<_> = (0..51).map(|_| measure()).inspect(pause).collect();
            values.sort_unstable();
            values[25]
        };
        truth(&format!("{moment}_fds"), typical(&descriptors));
        truth(
            &format!("{moment}_threads"),
            typical(&|| status("Threads").parse().unwrap()),
        );
        truth(
            &format!("{moment}_kib"),
            typical(&|| status("RssAnon").parse().unwrap()),
        );
    }
}

/// Passes a limit of 64 MiB in one allocation. Argument 2 is where the dump should be.
pub fn outgrows() {
    let _guard = start();
    let dump: String = arg(2);
    truth("dump_before", Path::new(&dump).exists());
    let block = culprit();
    truth("dump_after", Path::new(&dump).exists());
    drop(block);
}

#[inline(never)]
fn culprit() -> Vec<u8> {
    black_box(Vec::with_capacity(100 << 20))
}

/// Grows the resident set by 100 MiB, past the heap.
pub fn maps_too_much() {
    let _guard = start();
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_POPULATE;
    // SAFETY: a new anonymous mapping overlaps nothing.
    unsafe {
        libc::mmap(
            std::ptr::null_mut(),
            100 << 20,
            libc::PROT_READ | libc::PROT_WRITE,
            flags,
            -1,
            0,
        )
    };
    wait_for_test();
}
