//! The profile model and file formats of the profiled crate.
