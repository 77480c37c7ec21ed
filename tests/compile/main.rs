//! What the macros do to a build: its errors, warnings, behaviour and machine code.
//!
//! The fixtures in `same/` have their attributes under `cfg(marked)`. Each is built with and
//! without them, and rustc's own result for the plain code is what the marked code must match.

mod errors;
mod mains;
mod rustc;
mod same;
