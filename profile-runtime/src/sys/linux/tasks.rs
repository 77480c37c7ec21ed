//! The process's threads, as `/proc` lists them.

use crate::sys::unix::descriptor::{list_directory, read_start};

pub fn name_of(tid: u32) -> Vec<u8> {
    let line = read_start(format!("/proc/self/task/{tid}/comm"), 64).unwrap_or_default();
    line.trim_ascii_end().into()
}

/// The ids of the process's threads. Empty without `/proc`.
pub fn all() -> Vec<u32> {
    let tasks = list_directory("/proc/self/task").into_iter().flatten();
    tasks
        .filter_map(|task| task.to_str()?.parse().ok())
        .collect()
}
