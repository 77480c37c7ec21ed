//! What each thread keeps, for capture and marks alike, and which threads are ours.

// The portable collectors use only a part of it.
#![cfg_attr(portable, allow(dead_code))]

pub mod counters;
pub mod gate;
pub mod local;
pub mod own;
pub mod record;
mod threads;
mod worker;

pub use own::{
    is_own_thread, own_threads_cpu_ns, own_work, program_threads, spawn, wait_until_listed,
};
pub use threads::{ON_EXIT, record_of, tidy_up_at_exit};
pub use worker::Worker;
