//! Where a recording's results go.

pub mod file;
mod go;
#[cfg(feature = "push")]
pub mod push;
pub mod results;
pub mod summary;
pub mod trace;
pub mod web;
