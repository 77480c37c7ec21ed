//! Signal handlers that Linux and macOS share.

#[cfg(portable)]
pub mod cpu;
pub mod dispositions;
pub mod exit;
