//! Ordinary programs that a profiler easily hurts. The stress program runs them too.

mod endings;
mod processes;
mod resources;
mod signals;

use std::hint::black_box;
use std::time::Duration;

pub fn run() {
    programs::scenarios!(
        endings::ends,
        endings::backs_up,
        endings::exits_in_a_handler,
        endings::exits_on_a_small_stack,
        signals::shows_dispositions,
        signals::sets_ctrlc_late,
        signals::waits_for_every_signal,
        signals::handles_on_the_alternate_stack,
        signals::loads_a_runtime,
        processes::becomes_a_daemon,
        processes::fails_to_exec,
        processes::forks_all_the_time,
        processes::spawns_in_new_sessions,
        resources::stays_single_threaded,
        resources::starts_a_thread_later,
        resources::fills_its_address_space,
    );
}

/// Leaves a mark on both profiles: 40 ms of CPU and one block of 16 MiB.
#[inline(never)]
fn work() {
    programs::burn(Duration::from_millis(40));
    black_box(Vec::<u8>::with_capacity(16 << 20));
}

/// Spends nearly all of its time inside the allocator.
fn allocate() {
    black_box(Vec::from_iter(
        (0..200).map(|it: usize| it.to_string().repeat(20 * it)),
    ));
}

/// Installs a handler, and returns the action that it replaces.
fn handle(signal: i32, handler: extern "C" fn(i32), flags: i32) -> libc::sigaction {
    // SAFETY: zeroed actions are valid, and the pointers are to them.
    unsafe {
        let (mut new, mut old): (libc::sigaction, _) = std::mem::zeroed();
        (new.sa_sigaction, new.sa_flags) = (handler as usize, flags);
        assert_eq!(libc::sigaction(signal, &new, &mut old), 0);
        old
    }
}

fn raise(signal: i32) {
    // SAFETY: `raise` takes any number.
    unsafe { libc::raise(signal) };
}
