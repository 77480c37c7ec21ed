//! The process's threads, as `/proc` lists them.

use std::fs;

pub fn name_of(tid: u32) -> Vec<u8> {
    let line = fs::read(format!("/proc/self/task/{tid}/comm")).unwrap_or_default();
    line.trim_ascii_end().into()
}

/// The ids of the process's threads. Empty without `/proc`.
pub fn all() -> Vec<u32> {
    let tasks = fs::read_dir("/proc/self/task").into_iter().flatten();
    tasks
        .filter_map(|task| task.ok()?.file_name().to_str()?.parse().ok())
        .collect()
}
