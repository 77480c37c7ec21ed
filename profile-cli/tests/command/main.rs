//! Runs the `profiled` command as a user would.

#![cfg(unix)]

mod diff;
mod fixtures;
mod flame;
mod input;
mod manual;
mod merge;
#[cfg(target_os = "linux")]
mod recorded;
mod report;
mod shell;
mod top;
