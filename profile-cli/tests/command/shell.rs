//! Runs the command in a directory of its own.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use profiled_format::{Profile, pprof};
use serde_json::Value;
use tempfile::TempDir;

pub struct Shell(TempDir);

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A function's name, flat value and cumulative value.
pub type Row = (String, i64, i64);

impl Shell {
    pub fn new() -> Self {
        Shell(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn save(&self, name: &str, profile: &Profile) {
        self.write(name, pprof::write(profile));
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The command with the words of `line` as its arguments, and `<FILE` as its input.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_profiled"));
        command
            .current_dir(self.0.path())
            .env_remove("CLICOLOR_FORCE")
            .env("no_proxy", "*");
        for word in line.split(' ') {
            match word.strip_prefix('<') {
                Some(file) => command.stdin(File::open(self.path(file)).unwrap()),
                None => command.arg(word),
            };
        }
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        let output = self.command(line).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Outcome {
            status: output.status.code().unwrap(),
            stdout,
            stderr,
        }
    }

    /// What a command that must succeed prints.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let Outcome {
            status,
            stdout,
            stderr,
        } = self.run(line);
        assert_eq!(status, 0, "`{line}`:\n{stdout}{stderr}");
        stdout
    }

    /// Asserts that a command ends with status 2 and one line, which holds all of `words`.
    #[track_caller]
    pub fn refuses(&self, line: &str, words: &[&str]) -> String {
        let Outcome {
            status,
            stdout,
            stderr,
        } = self.run(line);
        assert_eq!(
            (status, &*stdout, stderr.lines().count()),
            (2, "", 1),
            "`{line}`: {stderr}"
        );
        assert!(
            words.iter().all(|word| stderr.contains(word)),
            "`{line}` should say {words:?}: {stderr}"
        );
        stderr
    }

    /// The kind and the total of each card in the report of these inputs.
    #[track_caller]
    pub fn cards(&self, inputs: &str) -> Vec<String> {
        let page = self.ok(&format!("report {inputs}"));
        let (_, rest) = page
            .split_once(r#"<script id="data" type="text/plain">"#)
            .unwrap();
        let zipped = BASE64_STANDARD
            .decode(rest.split('<').next().unwrap())
            .unwrap();
        let data: Value = serde_json::from_reader(GzDecoder::new(&zipped[..])).unwrap();
        let card = |card: &Value| {
            let values = &card["values"][card["opensOn"].as_u64().unwrap() as usize];
            let total: i64 = values
                .as_array()
                .unwrap()
                .iter()
                .filter_map(Value::as_i64)
                .sum();
            format!("{} {total}", card["kind"].as_str().unwrap())
        };
        data["profiles"]
            .as_array()
            .unwrap()
            .iter()
            .map(card)
            .collect()
    }

    /// The total and the rows, by name, of `top --json` with these arguments.
    #[track_caller]
    pub fn top(&self, arguments: &str) -> (i64, Vec<Row>) {
        let json: Value =
            serde_json::from_str(&self.ok(&format!("top --json {arguments}"))).unwrap();
        let number = |value: &Value| value.as_i64().unwrap();
        let row = |row: &Value| {
            (
                row["name"].as_str().unwrap().to_owned(),
                number(&row["flat"]),
                number(&row["cum"]),
            )
        };
        let mut rows: Vec<Row> = json["rows"].as_array().unwrap().iter().map(row).collect();
        rows.sort();
        (number(&json["total"]), rows)
    }
}

/// The same from Go's `pprof`.
pub fn go_top(go: &support::Pprof, file: PathBuf, sample_type: &str) -> (i64, Vec<Row>) {
    let index = format!("-sample_index={sample_type}");
    let unit = if ["cpu", "wall"].contains(&sample_type) {
        "-unit=ns"
    } else {
        "-unit=B"
    };
    let table = go.run(
        &["-top", "-symbolize=none", "-nodefraction=0", unit, &index],
        file,
    );
    let (heading, _) = table.split_once(" total\n").unwrap();
    let total = heading.rsplit(' ').next().unwrap();
    let total = total.trim_end_matches(char::is_alphabetic).parse().unwrap();
    let whole = |(name, flat, cum)| (name, flat as i64, cum as i64);
    let mut rows: Vec<Row> = support::Pprof::rows(&table)
        .into_iter()
        .map(whole)
        .collect();
    rows.sort();
    (total, rows)
}
