//! Labels that follow a future.

use std::fmt::Display;

/// Puts a label on all samples that a future causes, on whichever thread it is polled.
///
/// ```
/// # use profiled_runtime::Labeled;
/// # async fn list_users() {}
/// # async fn route() {
/// list_users().labeled("route", "/users").await;
/// # }
/// ```
pub trait Labeled: Future + Sized {
    /// Adds `key=value` to the labels in force where the future is first polled.
    #[inline]
    fn labeled<V: Display>(self, key: &str, value: V) -> LabeledFuture<Self> {
        #[cfg(recording)]
        return crate::mark::labeled(self, key, &value);
        #[cfg(not(recording))]
        {
            let _ = (key, value);
            self
        }
    }
}

impl<F: Future> Labeled for F {}

/// What [`Labeled::labeled`] returns.
#[cfg(recording)]
pub type LabeledFuture<F> = crate::mark::Watched<F, crate::mark::WithLabel>;
/// What [`Labeled::labeled`] returns.
#[cfg(not(recording))]
pub type LabeledFuture<F> = F;
