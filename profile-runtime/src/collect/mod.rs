//! Collectors: one thread drains what capture reports, and each [`Tap`] takes its share.
//!
//! Collectors are process-wide, and run at the finest rate that any tap asks. They know nothing
//! of files.

mod calls;
mod control;
mod cpu;
mod delta;
mod heap;
mod holders;
mod hub;
mod profile;
mod rows;
mod share;
mod snapshot;
mod stack;
mod symbols;
mod tap;
mod threads;
mod time;
mod trace;
mod waits;
mod wall;
mod wants;

pub use control::count_allocations;
pub use heap::HeapTotals;
pub use snapshot::Snapshot;
pub use stack::Stack;
pub use symbols::{frames, frames_of, names_of};
pub use tap::Tap;
pub use trace::{TraceEvent, TraceSink};
pub use wants::{Scope, Wants};
