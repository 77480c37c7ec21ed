//! Marks, labels and the recordings that functions own, against workloads that know their truth.
#![cfg(target_os = "linux")]

mod calls;
mod futures;
mod labels;
mod open;
mod owners;
mod spans;
mod table;
mod timing;

use support::Program;

/// A scenario, with `spec` as the spec of its `main`.
fn scenario(spec: &str, arguments: &[&str]) -> Program {
    Program::new("marks").env("PROFILED", spec).args(arguments)
}
