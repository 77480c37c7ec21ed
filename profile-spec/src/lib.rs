//! The spec grammar of the profiled crate.
