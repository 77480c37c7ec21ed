//! Windows.

#[cfg(target_env = "gnu")]
#[macro_use]
pub mod keys;

pub mod claim;
pub mod descriptor;
pub mod files;
pub mod fork;
pub mod imports;
pub mod note;
pub mod os;
mod sign;

pub use os::rss_bytes;
pub use sign::Sign;
