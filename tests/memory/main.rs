//! The profiler's own memory, the heap's peak, and what scrapers see.

#![cfg(all(target_os = "linux", feature = "record"))]

mod bound;
mod peak;
mod scrapes;
