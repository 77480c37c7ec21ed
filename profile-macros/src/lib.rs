//! The macros of the profiled crate.
