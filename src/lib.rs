//! One line profiles a Rust program: CPU, heap, locks and a timeline.
//!
//! ```no_run
//! use profiled::{profile, profiled};
//! # struct Row;
//! # fn rows() -> Vec<Row> { Vec::new() }
//!
//! #[profiled(cpu, mem, trace = "run.trace")] // on main: record the whole run
//! fn main() {
//!     load();
//!     profile!("cpu:score.pprof"); // record to the end of this block
//!     for row in rows() {
//!         score(&row);
//!     }
//! }
//!
//! #[profiled] // on a hot function: calls, latency, allocations and timeline slices
//! fn score(row: &Row) -> f64 {
//!     // ...
//! #   0.0
//! }
//!
//! #[profiled(cpu = "load.pprof")] // kinds on any function: record while it runs
//! fn load() {
//!     // ...
//! }
//! ```
//!
//! A plain `cargo run --release` prints a summary to stderr, and writes files that open in
//! `go tool pprof` and Perfetto. If the program declares a `#[global_allocator]` of its own, see
//! [the allocator](profiled#the-allocator).
//!
//! | To | Use |
//! |---|---|
//! | record the whole run, or every call of a function | [`#[profiled(cpu, mem)]`](profiled) |
//! | record to the end of a block | [`profile!`] |
//! | start and stop at will, and see errors | [`start`], [`Guard`], [`Config`] |
//! | count and time a function or block | [`#[profiled]`](profiled), [`mark!`] |
//! | split a profile by tenant or route | [`label!`], [`Labeled`] |
//! | fail a test that allocates too much | [`#[profiled(max_allocs = 0)]`](profiled#budgets) |
//! | ship it switched off | `#[profiled(env)]`, then `PROFILED=cpu,mem ./app` |
//!
//! # Specs
//!
//! One grammar serves the attribute, [`profile!`], [`start`] and the variable `PROFILED`: kinds,
//! each with an optional target, and options. A `;` starts another recording.
//!
//! ```text
//! cpu,mem                        two pprof files with default names
//! cpu:out.folded,hz=1000         the extension picks the format
//! all,dir=profiles               every kind, and an HTML report
//! web:6060; cpu,every=1m,keep=5  a /debug/pprof/ server, and the last five minutes on disk
//! ```
//!
//! [`Kind`] lists the kinds, and the methods of [`Config`] are the options.
//!
//! # Cargo features
//!
//! | Feature | Adds |
//! |---|---|
//! | `record` (default) | the collectors. Without it the macros leave code as it was and [`start`] returns an idle guard, so a library can carry marks for free and the application turns them on |
//! | `svg` | flame graphs, for targets that end in `.svg` |
//! | `push` | the Pyroscope client |
//! | `serde` | [`Config`] from a config file |
//! | `log` | messages go to the `log` crate; to stderr still, when no logger takes them |
//! | `tracing` | `Layer`, which makes spans marks |
//! | `criterion` | `CriterionProfiler`, which records each benchmark under `--profile-time` |
//! | `axum` | `router`, the `/debug/pprof/` endpoints as a `Router` |
#![forbid(unsafe_code)]
// A `test_harness` example does run its tests.
#![allow(clippy::test_attr_in_doctest)]

#[doc(hidden)]
#[path = "expansion.rs"]
pub mod __private;
mod statements;

/// Compiles the examples of the manual.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/files.md")]
    struct Files;
    #[doc = include_str!("../docs/marks.md")]
    struct Marks;
    #[doc = include_str!("../docs/memory.md")]
    struct Memory;
    #[doc = include_str!("../docs/services.md")]
    struct Services;
    #[doc = include_str!("../docs/spec.md")]
    struct Spec;
    #[doc = include_str!("../docs/trace.md")]
    struct Trace;
    #[doc = include_str!("../docs/waiting.md")]
    struct Waiting;
}

#[doc = include_str!("attribute.md")]
pub use profiled_macros::profiled;
#[cfg(any(feature = "axum", feature = "criterion", feature = "tracing"))]
pub use profiled_runtime::ecosystem::*;
pub use profiled_runtime::{Alloc, Error, Guard, Labeled, Recording, start};
pub use profiled_spec::{Config, Error as SpecError, Kind, OnLimit, Scope, Signal};
