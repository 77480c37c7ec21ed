//! Code that is clean under strict lints, but for one unused function.
#![deny(warnings, missing_docs, clippy::pedantic, unused_qualifications, unused_results)]
#![deny(unreachable_pub, trivial_casts, let_underscore_drop, clippy::shadow_unrelated)]
#![forbid(unsafe_code, unused_braces, unused_imports)]
#![warn(dead_code)]

use std::convert::Infallible;
use std::future::{pending, ready};
use std::pin::Pin;

#[cfg_attr(marked, profiled::profiled)]
fn never_called() {}

/// Owns a recording and a budget.
#[cfg_attr(marked, profiled::profiled(cpu, max_allocs = 0, max_bytes = 1MB))]
#[must_use]
pub fn one_line() -> u8 { 1 }

/// Records the run.
#[cfg_attr(marked, profiled::profiled)]
pub fn main() {
    use std::hint::black_box;
    #[cfg(marked)]
    profiled::profile!("cpu");
    #[cfg(marked)]
    profiled::mark!("block");
    #[cfg(marked)]
    profiled::label!("key", 1);
    let _ = black_box(one_line());
}

/// Functions of many shapes.
#[cfg_attr(marked, profiled::profiled)]
pub mod shapes {
    use super::{Infallible, Pin, pending, ready};

    /// Does nothing.
    pub fn empty() {}

    /// Leaves arguments unused.
    pub async fn unused(_first: String, (a, _): (u8, String), _: u8) -> u8 {
        const TWO: u8 = 2;
        ready(a + TWO).await
    }

    /// Never gives a value.
    pub async fn uninhabited() -> Infallible {
        pending().await
    }

    /// Gives no value.
    pub async fn unit(x: u8) {
        let _ = ready(x).await;
    }

    /// Gives a future.
    pub fn future(x: u8) -> impl Future<Output = u8> { ready(x) }

    /// Gives one of two futures.
    #[must_use]
    pub fn boxed(x: u8) -> Pin<Box<dyn Future<Output = u8>>> {
        if x == 0 {
            return Box::pin(pending());
        }
        Box::pin(ready(x))
    }
}
