//! The recordings, collectors and outputs of the profiled crate.
