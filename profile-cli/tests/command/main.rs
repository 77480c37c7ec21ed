//! Runs the `profiled` command as a user would.

#![cfg(unix)]

mod diff;
mod fixtures;
mod flame;
mod input;
mod merge;
mod report;
mod shell;
mod top;
