//! Marks and labels: what the macros' expansions call on the program's own threads.

mod block;
mod call;
pub mod counts;
pub mod edges;
mod future;
pub mod id_cache;
mod innermost;
mod label_sets;
pub mod labels;
pub mod mode;
mod open_blocks;
mod pool;
pub mod resumable;
pub mod sampler;
mod site;
pub mod slots;
#[cfg(feature = "tracing")]
pub mod spans;
mod stats;
pub mod sums;
mod tables;
mod tally;
pub mod task;
mod timer;
mod usage;

pub use block::Block;
pub use labels::{WithLabel, carried, labeled};
pub use site::{Mark, path_of};
pub use slots::name;
pub use task::Watched;

/// Gives up what marks keep for the calling thread.
pub fn thread_exits() {
    edges::close_chunk();
    tables::hand_in();
}
