//! Linux's own collectors.

pub mod cpu;
pub mod hooks;
pub mod unwind;

pub use cpu::{forget_parents_timers, tick_for_chores};
pub use hooks::follow_loader;
