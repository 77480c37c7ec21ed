//! macOS.

pub mod os;

pub use os::rss_bytes;
