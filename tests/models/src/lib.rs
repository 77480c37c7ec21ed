//! Models of the lock-free structures: `cargo test` in this directory.
//!
//! The runtime's own files are compiled here, among stand-ins for what they import. Under
//! `cfg(loom)` each declares its model as a child module: `queue.rs`, `edges.rs` or `context.rs`.
//! A model has loom try every order in which a few threads can use the structure.

#![cfg(test)]
// The models use only part of each file.
#![allow(dead_code, unused_imports)]

#[macro_use]
mod sync;
mod stand_ins;

#[path = "../../../profile-runtime/src/capture/linux/unwind/context.rs"]
mod context;
#[path = "../../../profile-runtime/src/mark/edges.rs"]
mod edges;
#[path = "../../../profile-runtime/src/capture/queue.rs"]
mod queue;
#[path = "../../../profile-runtime/src/sys/word.rs"]
mod word;

// The crate's root stands for the parent of each of those files, and for `libc`.
extern crate self as libc;
use stand_ins::*;

/// Tries every execution that has at most this many preemptions.
fn explore(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.check(model);
}
