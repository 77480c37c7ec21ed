//! Traces of programs whose timeline is known, as Perfetto's trace processor reads them.

#![cfg(target_os = "linux")]

mod content;
mod limits;
mod targets;

use std::path::{Path, PathBuf};

use support::{Program, TraceQuery};

/// A target of each syntax.
const BOTH: [&str; 2] = ["t.trace", "t.json"];

fn traced(scenario: &str, spec: &str, count: u64) -> Program {
    Program::new("traced").args([scenario, spec, &count.to_string()])
}

/// A file that the trace processor loads without a complaint.
struct Trace(TraceQuery, PathBuf);

impl Trace {
    /// `None` skips the test.
    #[track_caller]
    fn open(path: impl AsRef<Path>) -> Option<Self> {
        let viewer = support::trace_query()?;
        viewer.assert_clean(&path);
        Some(Self(viewer, path.as_ref().into()))
    }

    /// Each row, its cells joined by spaces.
    #[track_caller]
    fn rows(&self, sql: &str) -> Vec<String> {
        let rows = self.0.rows(&self.1, sql);
        rows.iter().map(|row| row.join(" ")).collect()
    }

    /// The value of each expression. One query, because loading is the slow part.
    #[track_caller]
    fn numbers<const N: usize>(&self, expressions: [&str; N]) -> [f64; N] {
        let columns = expressions.map(|it| format!("ifnull(({it}), 0)"));
        let sql = format!("select {}", columns.join(", "));
        let cells = self.0.rows(&self.1, &sql).concat();
        std::array::from_fn(|at| cells[at].parse().unwrap())
    }
}

/// SQL for the number of slices of a function of the program.
fn calls(function: &str) -> String {
    format!("select count(*) from slice where name = 'traced::{function}'")
}

/// SQL for the number of events that the trace says it lacks.
const LOST: &str = "select max(value) from counter join counter_track k on k.id = track_id \
    where k.name like 'lost events%'";
