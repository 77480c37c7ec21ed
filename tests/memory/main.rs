//! The profiler's own memory, and the heap's peak.

#![cfg(all(target_os = "linux", feature = "record"))]

mod bound;
