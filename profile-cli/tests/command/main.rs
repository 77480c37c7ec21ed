//! Runs the `profiled` command as a user would.

#![cfg(unix)]

mod diff;
mod fixtures;
mod flame;
mod folded;
mod input;
mod manual;
#[cfg(target_os = "linux")]
mod memory;
mod merge;
mod output;
mod proxy;
mod questions;
#[cfg(target_os = "linux")]
mod recorded;
mod report;
mod server;
mod shell;
mod top;
mod views;
