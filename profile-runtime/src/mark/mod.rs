//! Marks and labels: what the macros' expansions call on the program's own threads.

mod block;
mod call;
pub mod edges;
mod future;
pub mod labels;
pub mod mode;
pub mod pending;
pub mod sampler;
mod site;
pub mod slots;
pub mod stats;
pub mod tables;
mod tally;
pub mod task;
#[cfg(feature = "tracing")]
pub mod visits;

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
