//! Models of the lock-free structures: `cargo test` in this directory.
//!
//! `build.rs` copies each structure's real source. The modules here give it its surroundings, and
//! then have loom try every order in which a few threads can use it.

#![cfg(test)]
// The models use only part of each file.
#![allow(dead_code, unused_imports)]

mod capture;
mod mark;
mod sync;

use loom::sync::{Mutex, MutexGuard};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap()
}

/// Tries every execution that has at most this many preemptions.
fn explore(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.check(move || {
        capture::clock::reset();
        model();
    });
}
