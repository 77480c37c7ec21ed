//! A thread's clock on Windows, and what only a program there can suffer.

use std::cell::Cell;
use std::ffi::c_char;
use std::thread;
use std::time::Duration;

use profiled::Guard;

use crate::{eventually, finish, start, work};

unsafe extern "system" {
    safe fn GetHandleInformation(handle: usize, flags: &mut u32) -> i32;
    safe fn GetCurrentThread() -> usize;
    safe fn GetThreadTimes(
        thread: usize,
        created: &mut u64,
        exited: &mut u64,
        kernel: &mut u64,
        user: &mut u64,
    ) -> i32;
    safe fn GetLastError() -> u32;
    safe fn SetLastError(error: u32);
    fn LoadLibraryA(name: *const c_char) -> usize;
    fn FreeLibrary(module: usize) -> i32;
}

pub fn thread_cpu() -> Duration {
    let (mut kernel, mut user) = (0, 0);
    assert!(GetThreadTimes(GetCurrentThread(), &mut 0, &mut 0, &mut kernel, &mut user) != 0);
    Duration::from_nanos(100 * (kernel + user))
}

pub fn check() {
    ended_threads_are_let_go();
    libraries_come_and_go();
    the_last_error_is_kept();
    a_recording_ends_in_a_destructor();
}

fn the_last_error_is_kept() {
    #[profiled::profiled]
    fn allocate() -> Vec<u8> {
        profiled::label!("last", "error");
        vec![1; 100]
    }
    let guard = start("mem,time,trace,rate=1,files=off");
    for error in 1..5000 {
        SetLastError(error);
        drop(std::hint::black_box(allocate()));
        assert_eq!(GetLastError(), error);
    }
    finish(guard);
}

/// The destructor runs under the loader's lock.
fn a_recording_ends_in_a_destructor() {
    thread_local!(static GUARD: Cell<Option<Guard>> = const { Cell::new(None) });
    let record = || GUARD.set(Some(start("cpu:late.folded,trace:late.trace,web:0")));
    thread::spawn(record).join().unwrap();
    assert!(std::path::Path::new("late.folded").exists());
}

/// Handles are small multiples of four. Wine doesn't count them.
fn open_handles() -> usize {
    let is_open = |it: &usize| GetHandleInformation(4 * it, &mut 0) != 0;
    (1..1000).filter(is_open).count()
}

fn ended_threads_are_let_go() {
    let guard = start("cpu,files=off");
    work::light();
    let before = open_handles();
    let sleeper = |_| thread::spawn(|| thread::sleep(Duration::from_millis(500)));
    let threads: Vec<_> = (0..50).map(sleeper).collect();
    threads.into_iter().for_each(|it| it.join().unwrap());
    println!("  handles: {before}, then {}", open_handles());
    eventually("their handles closed", || open_handles() < before + 25);
    finish(guard);
}

fn libraries_come_and_go() {
    thread::scope(|scope| {
        let recorder = scope.spawn(|| {
            for _ in 0..10 {
                let guard = start("cpu:libraries.folded,hz=1000");
                work::light();
                finish(guard);
            }
        });
        while !recorder.is_finished() {
            // SAFETY: the name is a C string, and nothing of the library is used.
            assert!(unsafe { FreeLibrary(LoadLibraryA(c"version.dll".as_ptr())) } != 0);
        }
    });
}
