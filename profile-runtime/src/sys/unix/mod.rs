//! What Linux and macOS do alike.

pub mod claim;
pub mod descriptor;
mod descriptor_list;
pub mod files;
pub mod fork;
pub mod note;
pub(super) mod posix;
pub mod signal;
#[cfg(portable)]
pub mod thread_key;
