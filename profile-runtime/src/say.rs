//! The one place that writes to stderr. Nothing here panics, and a closed stderr harms nobody.

use std::fmt::{self, Write as _};
use std::io::Write as _;
#[cfg(recording)]
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Prints `profiled: MESSAGE` as one line.
pub(crate) fn warn(message: fmt::Arguments<'_>) {
    let line = line(message);
    #[cfg(feature = "log")]
    if logged(log::Level::Warn, line.trim_start_matches("profiled: ")) {
        return;
    }
    print(&line);
}

/// Prints text that is already laid out, and safe for a terminal.
#[cfg_attr(not(recording), allow(dead_code))]
pub(crate) fn text(text: &str) {
    #[cfg(feature = "log")]
    if logged(log::Level::Info, text) {
        return;
    }
    print(text);
}

/// Set while the program's only thread works for us in the middle of an allocation.
#[cfg(recording)]
static IS_ALLOCATING: AtomicBool = AtomicBool::new(false);

/// Runs `work` from inside an allocation, which may be the logger's own.
#[cfg(recording)]
pub(crate) fn without_logger(work: impl FnOnce()) {
    IS_ALLOCATING.store(true, Relaxed);
    work();
    IS_ALLOCATING.store(false, Relaxed);
}

/// Whether a logger took the message. One may panic at exit, when its thread-locals are gone.
#[cfg(feature = "log")]
fn logged(level: log::Level, text: &str) -> bool {
    // The program may have been stopped inside its logger.
    #[cfg(recording)]
    if crate::sys::ending::is_fatal()
        || IS_ALLOCATING.load(Relaxed)
        || crate::sys::stand_in::is_caller() && !crate::sys::ending::is_under_way()
    {
        return false;
    }
    let log = || {
        let is_taken = log::log_enabled!(target: "profiled", level);
        is_taken.then(|| log::log!(target: "profiled", level, "{}", text.trim_end()))
    };
    matches!(std::panic::catch_unwind(log), Ok(Some(())))
}

/// Allocates nothing, so a signal handler may call it.
pub(crate) fn print(text: &str) {
    #[cfg(recording)]
    let mut out = crate::sys::files::Stderr;
    #[cfg(not(recording))]
    let mut out = std::io::stderr();
    let _ = out.write_all(text.as_bytes());
}

fn line(message: fmt::Arguments<'_>) -> String {
    let mut raw = String::new();
    let _ = raw.write_fmt(message);
    format!("profiled: {}\n", profiled_spec::escape::terminal(&raw))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_message_stays_one_line_of_text() {
        let line = super::line(format_args!("can't write {}", "a\x1b[2J\nb é"));
        assert_eq!(line, "profiled: can't write a\\u{1b}[2J\\nb é\n");
    }
}
