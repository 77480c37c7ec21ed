//! A thread's clock on Unix, and what only a program there can suffer.

use std::ffi::c_long;
use std::time::Duration;

use crate::{finish, start};

const SIGPROF: i32 = 27;
const SIG_DFL: usize = 0;
const CLOCK_THREAD_CPUTIME_ID: i32 = if cfg!(target_os = "macos") { 16 } else { 3 };

unsafe extern "C" {
    fn signal(signal: i32, handler: usize) -> usize;
    safe fn clock_gettime(clock: i32, time: &mut [c_long; 2]) -> i32;
}

pub fn thread_cpu() -> Duration {
    let mut time = [0; 2];
    assert_eq!(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &mut time), 0);
    Duration::new(time[0] as u64, time[1] as u32)
}

/// A handler that the program installs during a recording outlasts it.
pub fn check() {
    extern "C" fn handle(_signal: i32) {}
    let handler = handle as *const () as usize;
    let guard = start("cpu,files=off");
    // SAFETY: the handler does nothing.
    unsafe { signal(SIGPROF, handler) };
    drop(guard);
    // SAFETY: no timer sends the signal any more.
    assert_eq!(unsafe { signal(SIGPROF, SIG_DFL) }, handler);
    finish(start("cpu,files=off"));
}
