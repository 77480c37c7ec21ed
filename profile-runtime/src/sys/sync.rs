//! What the lock-free structures are built from. `tests/models` compiles their files under
//! `cfg(loom)`, with loom's types in the place of this module.

pub use std::sync::{Mutex, atomic};
#[cfg(not(portable))]
pub use std::{cell::UnsafeCell, sync::OnceLock};

/// Statics and `const fn`s, which under loom are made at run time, anew for each execution.
macro_rules! const_init {
    ($($item:item)*) => { $($item)* };
}

/// An array for [`const_init`].
macro_rules! array {
    ($value:expr; $length:expr) => {
        [const { $value }; $length]
    };
}

pub(crate) use {array, const_init};
