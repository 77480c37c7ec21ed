//! One line profiles a Rust program.
