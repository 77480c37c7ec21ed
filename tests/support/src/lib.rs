//! The harness of the end-to-end tests.
//!
//! A workload is a scenario in one of the binaries of `tests/programs/src/bin`. It measures its own
//! truth and prints it as `key=value` lines. A test runs it in a fresh directory, then compares:
//!
//! ```ignore
//! use support::{Build, Program};
//!
//! let run = Program::new("cpu").build(Build::Lto).args(["split", "cpu:out.pprof"]).run();
//! let cpu = run.profile("out.pprof");
//! support::assert_near("parse", cpu.cum("parse"), run.truth("parse_ns"), 0.05);
//!
//! let Some(pprof) = support::pprof() else { return };
//! assert!(pprof.run(&["-top"], run.path("out.pprof")).contains("cpu::parse"));
//!
//! let mut service = Program::new("service").arg("forever").spawn();
//! let port: u16 = service.truth("port");
//! service.signal(support::SIGTERM);
//! assert_eq!(service.wait().signal(), Some(support::SIGTERM));
//! ```
//!
//! A failing test prints its program's output. `--nocapture` shows the figures that were compared.

#![cfg(unix)]

mod build;
mod profile;
mod program;
pub mod raw;
mod run;
mod viewers;

pub use build::Build;
pub use libc::{SIGABRT, SIGCONT, SIGINT, SIGKILL, SIGSTOP, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};
pub use profile::{Frame, Profile, Sample};
pub use program::Program;
pub use run::{Run, Running};
pub use viewers::{Pprof, TraceQuery, pprof, trace_query};

/// Prints both figures, and asserts that they differ by at most the fraction `tolerance` of `truth`.
#[track_caller]
pub fn assert_near(what: &str, measured: f64, truth: f64, tolerance: f64) {
    let error = (measured - truth) / truth * 100.0;
    let figures = format!("{what}: {measured:.0} against {truth:.0} ({error:+.2}%)");
    println!("{figures}");
    assert!(
        (measured - truth).abs() <= tolerance * truth.abs(),
        "{figures}, but only {:.2}% is allowed",
        tolerance * 100.0
    );
}

/// Prints both shares, and asserts that they differ by at most three percentage points.
/// Each is given as a part and its whole.
#[track_caller]
pub fn assert_share(what: &str, measured: (f64, f64), truth: (f64, f64)) {
    let [measured, truth] = [measured, truth].map(|(part, whole)| part / whole * 100.0);
    let figures = format!("{what}: {measured:.2}% against {truth:.2}%");
    println!("{figures}");
    assert!((measured - truth).abs() <= 3.0, "{figures}");
}

/// Says that the calling test is skipped, past the capture of test output. With `CI=true` it fails.
#[track_caller]
pub fn skip(reason: &str) {
    use std::io::Write;
    let in_ci = std::env::var("CI").is_ok_and(|value| value.eq_ignore_ascii_case("true"));
    assert!(!in_ci, "no test may be skipped in CI: {reason}");
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    let _ = writeln!(std::io::stderr(), "SKIPPED {test}: {reason}");
}
