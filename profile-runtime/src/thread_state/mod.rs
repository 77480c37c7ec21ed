//! What each thread keeps, for capture and marks alike, and which threads are ours.

// The portable collectors use only a part of it.
#![cfg_attr(portable, allow(dead_code, unused_imports))]

pub mod apart;
pub mod counters;
pub mod daemon;
pub mod gate;
pub mod local;
pub mod own;
pub mod own_threads;
pub mod record;
mod threads;
pub mod worker;

pub use apart::{apart, handed_over};
pub use own::own_work;
pub use own_threads::{
    contained, is_own_thread, own_threads_cpu_ns, program_threads, spawn, wait_until_listed,
};
pub use threads::{ON_EXIT, ON_RECORD, allocations_of, record_of, tidy_up_at_exit};
pub use worker::Worker;

/// Forgets the threads that a daemon's parent had.
pub fn forget_parents_threads() {
    worker::forget_all();
    own_threads::forget_all();
    threads::forget_others();
}
