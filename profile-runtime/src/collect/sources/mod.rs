//! Turns raw events into facts that are the same for every subscription.

pub mod cpu_clocks;
mod holders;
pub mod waits;
pub mod watcher;
