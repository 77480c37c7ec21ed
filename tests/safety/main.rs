//! Whatever goes wrong, it costs profile data at most.
#![cfg(all(target_os = "linux", feature = "record"))]

mod descriptors;
mod faults;
mod hosts;
mod stress;
