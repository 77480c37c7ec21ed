//! The recordings, collectors and outputs of the profiled crate.
//!
//! The modules below are layers, from the lowest up. Each imports only those declared before it.

#![deny(unsafe_code)]

#[cfg(recording)]
#[cfg_attr(all(windows, target_env = "gnu"), macro_use)]
#[allow(unsafe_code)]
mod sys;

#[doc(hidden)]
pub mod own_code;

mod say;

mod error;

#[cfg(recording)]
#[allow(unsafe_code)]
mod thread_state;

#[cfg(recording)]
#[allow(unsafe_code)]
mod capture;

#[allow(unsafe_code)]
mod alloc;

#[cfg(recording)]
mod mark;

#[cfg(recording)]
mod collect;

#[cfg(recording)]
mod budget;

#[cfg(recording)]
mod sink;

#[cfg(recording)]
mod recording;

mod finished;

mod guard;

mod labeled;

#[cfg(recording)]
mod site;

mod expansion;

#[cfg(recording)]
pub mod ecosystem;

pub use alloc::Alloc;
pub use error::Error;
pub use finished::Recording;
pub use guard::{Guard, start};
pub use labeled::{Labeled, LabeledFuture};

/// What the macros' expansions call. Not for use by hand.
#[doc(hidden)]
pub mod __private {
    pub use crate::__profiled_recorded as recorded;
    pub use crate::__profiled_without_malloc_hooks as without_malloc_hooks;
    #[cfg(recording)]
    pub use crate::budget::Budget;
    pub use crate::guard::{main_guard, start_lenient};
    #[cfg(recording)]
    pub use crate::mark::{Block, Mark, carried};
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
