//! Tells the macros' expansions what this build can do, which a procedural macro can't know.

/// The first block's tokens where there are collectors, and else the second's.
#[cfg(recording)]
#[doc(hidden)]
#[macro_export]
macro_rules! __profiled_recorded {
    ({ $($tokens:tt)* } else $unused:tt) => { $($tokens)* };
}

#[cfg(not(recording))]
#[doc(hidden)]
#[macro_export]
macro_rules! __profiled_recorded {
    ($unused:tt else { $($tokens:tt)* }) => { $($tokens)* };
}

/// Keeps an item only where Rust's allocations are recorded, and can't be seen by hooks on `malloc`.
#[cfg(all(recording, target_os = "linux", target_env = "gnu", not(portable)))]
#[doc(hidden)]
#[macro_export]
macro_rules! __profiled_without_malloc_hooks {
    ($item:item) => {
        // Asked of the program's crate, which alone may have the flag.
        #[cfg(target_feature = "crt-static")]
        $item
    };
}

#[cfg(not(all(recording, target_os = "linux", target_env = "gnu", not(portable))))]
#[doc(hidden)]
#[macro_export]
macro_rules! __profiled_without_malloc_hooks {
    ($item:item) => {
        $crate::__private::recorded! { { $item } else {} }
    };
}
