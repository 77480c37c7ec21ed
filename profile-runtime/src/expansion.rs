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
