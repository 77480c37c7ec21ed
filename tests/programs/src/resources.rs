//! What the process holds, for `Run::assert_no_leak`.

use std::fs;

use crate::truth;

/// Prints the counts as `<when>_descriptors`, `<when>_threads`, `<when>_timers` and `<when>_rss`.
pub fn report(when: &str) {
    // The kernel lists a thread for a moment after it was joined.
    std::thread::sleep(std::time::Duration::from_millis(200));
    let entries = |path| fs::read_dir(path).unwrap().count();
    let timers = fs::read_to_string("/proc/self/timers").unwrap();
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let rss = status
        .split("RssAnon:")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next();
    for (resource, count) in [
        ("descriptors", entries("/proc/self/fd")),
        ("threads", entries("/proc/self/task")),
        ("timers", timers.matches("ID:").count()),
        ("rss", rss.unwrap().parse::<usize>().unwrap() << 10),
    ] {
        truth(&format!("{when}_{resource}"), count);
    }
}
