//! The recordings, collectors and outputs of the profiled crate.

#[cfg(all(recording, windows, target_env = "gnu"))]
#[path = "capture/windows/keys.rs"]
#[macro_use]
mod keys;

#[path = "capture/alloc.rs"]
mod alloc;
#[cfg(recording)]
mod capture;
#[cfg(recording)]
mod collect;
#[cfg(recording)]
pub mod ecosystem;
mod error;
mod finished;
#[cfg(recording)]
mod go;
mod guard;
#[cfg(not(recording))]
mod idle;
mod labeled;
#[cfg(recording)]
mod mark;
#[cfg(recording)]
mod output;
#[cfg(all(recording, feature = "push"))]
mod push;
#[cfg(recording)]
mod recording;
mod say;
#[cfg(recording)]
mod site;
#[cfg(recording)]
mod trace;
#[cfg(recording)]
mod web;

pub use alloc::Alloc;
pub use error::Error;
pub use finished::Recording;
pub use guard::{Guard, start};
pub use labeled::{Labeled, LabeledFuture};

/// What the macros' expansions call. Not for use by hand.
#[doc(hidden)]
pub mod __private {
    pub use crate::guard::{main_guard, start_lenient};
    #[cfg(not(recording))]
    pub use crate::idle::*;
    #[cfg(recording)]
    pub use crate::mark::{Block, Budget, Mark, carried};
    #[cfg(recording)]
    pub use crate::site::Site;
}

/// Locks a mutex even if a thread has panicked while holding it: the program must run on.
#[cfg(recording)]
fn lock<T: ?Sized>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
