//! Tells a lock from a condvar, a channel or an idle worker, by the names of the waiter's functions.

/// Code through which locks and other waits alike go to sleep.
const PLUMBING: [&str; 7] = [
    concat!(env!("CARGO_CRATE_NAME"), "::"),
    "core::",
    "parking_lot_core::",
    "std::sys::pal::",
    "std::sys::futex::",
    "std::sys::sync::thread_parking::",
    "std::thread::",
];

/// Whether a waiter with these functions, leaf first, waits for a lock.
///
/// It does if the function that went to sleep is a method of a type named like a lock. A lock for
/// `lock_api` is named `Raw…`, and may sleep through other functions of its own crate.
pub fn is_lock<'a>(functions: impl Iterator<Item = &'a str>) -> bool {
    let is_plumbing =
        |path: &str| !path.contains("::") || PLUMBING.iter().any(|it| path.starts_with(it));
    let mut paths = functions
        .map(path)
        .filter(|it| lock_type(it).is_some() || !is_plumbing(it));
    let Some(sleeper) = paths.next() else {
        return false;
    };
    let own_crate = paths.take_while(|it| it.split("::").next() == sleeper.split("::").next());
    lock_type(sleeper).is_some()
        || own_crate
            .filter_map(lock_type)
            .any(|it| it.starts_with("Raw"))
}

/// A function's name up to its first generic argument. For a trait's method, that of the type.
fn path(function: &str) -> &str {
    let name = function.trim_start_matches('<');
    name.split(['<', '>', ' ']).next().unwrap_or(name)
}

fn lock_type(path: &str) -> Option<&str> {
    path.split("::").find(|it| {
        (it.ends_with("Mutex") || it.ends_with("Lock")) && !matches!(*it, "OnceLock" | "LazyLock")
    })
}

#[cfg(test)]
mod tests {
    const PARK: &str = "parking_lot_core::parking_lot::park::{{closure}}";

    fn is_lock(functions: &[&str]) -> bool {
        super::is_lock(functions.iter().copied())
    }

    #[test]
    fn locks_are_known_under_both_manglings() {
        for functions in [
            &[
                "futex_wait",
                "std::sys::sync::mutex::futex::Mutex::lock_contended",
            ][..],
            &[
                PARK,
                "dashmap::lock::RawRwLock::lock_shared_slow",
                "app::main",
            ],
            &[PARK, "<parking_lot::raw_mutex::RawMutex>::lock_slow"],
            &["parking_lot_core::word_lock::WordLock::lock_slow"],
            &[
                "std::thread::park",
                "tiny::Event::wait",
                "<tiny::RawRwLock as lock_api::RawRwLock>::lock_shared",
            ],
        ] {
            assert!(is_lock(functions), "{functions:?}");
        }
    }

    #[test]
    fn other_waits_are_no_locks_whatever_they_hold_or_run_under() {
        for functions in [
            &[
                PARK,
                "<parking_lot::Condvar>::wait::<parking_lot::RawMutex>",
            ][..],
            &[
                "std::thread::park",
                "<std::sync::mpsc::Receiver<app::Mutex>>::recv",
            ],
            &["std::thread::park", "app::idle", "app::FileLock::with"],
            &["std::sync::once_lock::OnceLock<T>::initialize"],
            &[
                "std::sys::sync::condvar::futex::Condvar::wait",
                "app::RawJobLock::run",
            ],
            &["app::Block::wait", "app::Clock::wait"],
            &[],
        ] {
            assert!(!is_lock(functions), "{functions:?}");
        }
    }
}
