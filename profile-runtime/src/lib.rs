//! The recordings, collectors and outputs of the profiled crate.

mod error;
#[cfg(recording)]
#[path = "capture/files.rs"]
mod files;
#[cfg(recording)]
mod output;
mod say;

pub use error::Error;
