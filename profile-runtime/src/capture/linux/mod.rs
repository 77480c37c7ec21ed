//! Linux's own collectors.

pub mod cpu;
pub mod hooks;
pub mod unwind;

pub use hooks::follow_loader;
