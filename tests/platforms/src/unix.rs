//! What only a program on Unix can suffer.

use crate::{finish, start};

const SIGPROF: i32 = 27;
const SIG_DFL: usize = 0;

unsafe extern "C" {
    fn signal(signal: i32, handler: usize) -> usize;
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
