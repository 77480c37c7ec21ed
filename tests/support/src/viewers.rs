//! The programs that users open our files with, as judges.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::build;

/// Go's `pprof`.
pub struct Pprof(PathBuf);

/// Perfetto's trace processor.
pub struct TraceQuery(PathBuf);

/// Finds Go's `pprof`, or [skips](crate::skip) the test.
#[track_caller]
pub fn pprof() -> Option<Pprof> {
    find("pprof").map(Pprof)
}

/// Finds Perfetto's trace processor, or [skips](crate::skip) the test.
#[track_caller]
pub fn trace_query() -> Option<TraceQuery> {
    find("trace-query").map(TraceQuery)
}

impl Pprof {
    /// What `pprof` prints for a file or URL. Any warning fails the test.
    #[track_caller]
    pub fn run(&self, flags: &[&str], source: impl AsRef<OsStr>) -> String {
        // It saves a copy of each profile that it fetches, and says so.
        const PROGRESS: [&str; 3] = ["Fetching profile", "Please wait", "Saved profile"];
        let saved = tempfile::tempdir().unwrap();
        let mut pprof = Command::new(&self.0);
        pprof.env("PPROF_TMPDIR", saved.path());
        let (stdout, stderr) = output(pprof.args(flags).arg(source));
        let is_progress = |line: &str| PROGRESS.iter().any(|start| line.starts_with(start));
        assert!(stderr.lines().all(is_progress), "pprof warns:\n{stderr}");
        stdout
    }

    /// The flat and cumulative value that `pprof -top` gives the function with this full name:
    /// in nanoseconds, bytes or as a count.
    #[track_caller]
    pub fn top(&self, source: impl AsRef<OsStr>, sample_type: &str, function: &str) -> (f64, f64) {
        let index = format!("-sample_index={sample_type}");
        let unit = match sample_type {
            "cpu" | "wall" | "delay" => "-unit=ns",
            _ if sample_type.ends_with("_space") => "-unit=B",
            _ => "-unit=minimum",
        };
        let table = self.run(&["-top", "-nodefraction=0", &index, unit], source);
        match Self::rows(&table).into_iter().find(|row| row.0 == function) {
            Some((_, flat, cum)) => (flat, cum),
            None => panic!("pprof doesn't list `{function}`:\n{table}"),
        }
    }

    /// The name, flat value and cumulative value in each row that `pprof -top` has printed.
    #[track_caller]
    pub fn rows(table: &str) -> Vec<(String, f64, f64)> {
        let number = |cell: &str| cell.trim_end_matches(char::is_alphabetic).parse().unwrap();
        let row = |line: &str| {
            let cells = line.split_whitespace();
            let cells: Vec<_> = cells.filter(|cell| !cell.ends_with("inline)")).collect();
            (cells[5..].join(" "), number(cells[0]), number(cells[3]))
        };
        let (_, lines) = table.split_once("cum%\n").expect(table);
        lines.lines().map(row).collect()
    }
}

impl TraceQuery {
    /// The rows of a query, without the header.
    #[track_caller]
    pub fn rows(&self, trace: impl AsRef<Path>, sql: &str) -> Vec<Vec<String>> {
        let (table, _) = output(Command::new(&self.0).arg(trace.as_ref()).arg(sql));
        let cells = |row: &str| row.split('\t').map(String::from).collect();
        table.lines().skip(1).map(cells).collect()
    }

    /// The one number that a query gives.
    #[track_caller]
    pub fn number(&self, trace: impl AsRef<Path>, sql: &str) -> f64 {
        let cells = self.rows(trace, sql).concat();
        match cells.first().map(|cell| cell.parse()) {
            Some(Ok(number)) if cells.len() == 1 => number,
            _ => panic!("`{sql}` gives {cells:?}, not one number"),
        }
    }

    /// Asserts that the trace loads without an error, a loss or a skipped packet.
    #[track_caller]
    pub fn assert_clean(&self, trace: impl AsRef<Path>) {
        let sql = "select name, value from stats where value > 0 \
                   and (severity != 'info' or name = 'tokenizer_skipped_packets')";
        let complaints = self.rows(trace, sql);
        assert!(complaints.is_empty(), "Perfetto reports {complaints:?}");
    }
}

#[track_caller]
fn find(name: &str) -> Option<PathBuf> {
    let listed = |variable| env::split_paths(&env::var_os(variable).unwrap_or_default()).collect();
    let installed = vec![build::target().join("viewers/bin")];
    let directories = [listed("PROFILED_VIEWERS"), listed("PATH"), installed].concat();
    let mut paths = directories.iter().map(|directory| directory.join(name));
    let found = paths.find(|path| path.is_file());
    if found.is_none() {
        crate::skip(&format!(
            "`{name}` is missing; run `.ci/install-viewers`, or set PROFILED_VIEWERS to its directory"
        ));
    }
    found
}

#[track_caller]
fn output(command: &mut Command) -> (String, String) {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
    assert!(output.status.success(), "{command:?} failed:\n{stderr}");
    (stdout, stderr)
}
