//! macOS.

pub mod os;
