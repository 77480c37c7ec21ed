//! Turns addresses into function names, files and lines for the profiled crate.
