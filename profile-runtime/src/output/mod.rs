//! Where a recording's results go: file names, safe writes, rotation and the summary.

mod claim;
mod place;

pub(crate) use place::{Place, Sink, Stage};
