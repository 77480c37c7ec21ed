//! The collectors of Windows.

pub mod cpu;
pub mod exit;
