//! Collectors: one thread drains what capture reports, and hands it to each [`Subscription`].
//!
//! Collectors are process-wide, and run at the finest rate that any subscription asks. They know
//! nothing of files.
//!
//! `sources` work out what is the same for every subscription, the `dispatcher` hands that on as
//! updates, and each of a subscription's `kinds` sums the updates that concern it.

mod aggregator;
mod config;
mod control;
mod delta;
mod demand;
mod dispatcher;
mod kinds;
mod lock_names;
mod profile;
mod quota;
mod rows;
mod setup;
mod shorten;
mod snapshot;
mod sources;
mod stack;
mod stack_map;
mod subscriber;
mod subscription;
mod symbol_cache;
mod symbols;
mod workers;

pub use config::{CollectorConfig, Scope};
pub use control::{count_allocations, forget_parents_state};
pub use kinds::heap::HeapTotals;
pub use kinds::trace::{TraceEvent, TraceSink};
pub use setup::prepare;
pub use snapshot::{NOTE, Snapshot};
pub use stack::{Stack, TRUNCATED};
pub use subscription::Subscription;
pub use symbols::{frames, frames_of, names_of};
