//! Signal handlers that Linux and macOS share.

#[cfg(portable)]
pub mod cpu;
pub mod exit;
pub mod dispositions;
