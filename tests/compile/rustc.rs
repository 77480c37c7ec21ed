//! Compiles a fixture against the crate with rustc itself, so that a test can choose the edition,
//! the flags and the dependency's name.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::OnceLock;

use serde_json::Value;
use tempfile::TempDir;

pub struct Rustc {
    source: PathBuf,
    program: &'static str,
    edition: &'static str,
    crate_name: &'static str,
    record: bool,
    flags: Vec<String>,
}

/// An error or warning.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    /// The line of the fixture that it points at; 0 if none.
    pub line: u64,
    /// The text that it underlines there.
    pub underlined: String,
    pub message: String,
}

/// What a compilation gave. Its directory lasts as long as this value.
pub struct Compiled {
    pub diagnostics: Vec<Diagnostic>,
    /// The diagnostics as the user sees them.
    pub rendered: String,
    pub directory: TempDir,
    succeeded: bool,
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/compile")
        .join(name)
}

impl Rustc {
    pub fn new(name: &str) -> Self {
        Self {
            source: fixture(name),
            program: "rustc",
            edition: "2024",
            crate_name: "profiled",
            record: true,
            flags: Vec::new(),
        }
    }

    pub fn clippy(self) -> Self {
        Self {
            program: "clippy-driver",
            ..self
        }
    }

    pub fn edition(self, edition: &'static str) -> Self {
        Self { edition, ..self }
    }

    pub fn renamed(self, crate_name: &'static str) -> Self {
        Self { crate_name, ..self }
    }

    pub fn record(self, record: bool) -> Self {
        Self { record, ..self }
    }

    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(|flag| flag.to_string()));
        self
    }

    /// Checks the fixture as a library, and generates no code.
    pub fn check(self) -> Compiled {
        self.flags(&["--crate-type=lib", "--emit=metadata"])
            .compile()
    }

    pub fn compile(self) -> Compiled {
        let directory = TempDir::new().unwrap();
        let library = library(self.record);
        let output = Command::new(Path::new(env!("CARGO")).with_file_name(self.program))
            .arg(&self.source)
            .args([
                "--crate-name=app",
                "--error-format=json",
                "--edition",
                self.edition,
            ])
            .arg(format!(
                "--extern={}={}",
                self.crate_name,
                library.display()
            ))
            .arg(format!(
                "-Ldependency={}",
                library.parent().unwrap().display()
            ))
            .arg("--out-dir")
            .arg(directory.path())
            .args(&self.flags)
            .output()
            .unwrap();
        let reports = json_lines(&output.stderr);
        Compiled {
            diagnostics: reports
                .iter()
                .filter_map(|it| self.diagnostic(it))
                .collect(),
            rendered: reports
                .iter()
                .filter_map(|it| it["rendered"].as_str())
                .collect(),
            directory,
            succeeded: output.status.success(),
        }
    }

    /// `None` for a closing remark, such as "aborting due to 2 previous errors".
    fn diagnostic(&self, report: &Value) -> Option<Diagnostic> {
        let mut span = report["spans"]
            .as_array()?
            .iter()
            .find(|it| it["is_primary"] == true)?;
        while span["file_name"].as_str() != self.source.to_str() && !span["expansion"].is_null() {
            span = &span["expansion"]["span"];
        }
        let first = &span["text"][0];
        let column = |key: &str| first[key].as_u64().unwrap_or(1) as usize - 1;
        let text = first["text"].as_str().unwrap_or_default().chars();
        Some(Diagnostic {
            line: span["line_start"].as_u64()?,
            underlined: text
                .take(column("highlight_end"))
                .skip(column("highlight_start"))
                .collect(),
            message: report["message"].as_str()?.into(),
        })
    }
}

impl Compiled {
    #[track_caller]
    pub fn assert_built(&self) {
        assert!(self.succeeded, "{}", self.rendered);
    }

    /// Runs the program in its own directory.
    #[track_caller]
    pub fn run(&self, arguments: &[&str], profiled: Option<&str>) -> Output {
        self.assert_built();
        let mut program = Command::new(self.directory.path().join("app"));
        program.args(arguments).current_dir(self.directory.path());
        program
            .env_remove("PROFILED")
            .envs(profiled.map(|spec| ("PROFILED", spec)));
        program.output().unwrap()
    }

    /// What a run that must succeed prints.
    #[track_caller]
    pub fn stdout(&self, profiled: Option<&str>) -> String {
        let output = self.run(&[], profiled);
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }
}

/// The crate's rlib. Each feature set has its own in `deps`, beside the metadata that cargo names.
fn library(record: bool) -> &'static Path {
    static BUILT: [OnceLock<PathBuf>; 2] = [OnceLock::new(), OnceLock::new()];
    BUILT[usize::from(record)].get_or_init(|| {
        let output = Command::new(env!("CARGO"))
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .args([
                "build",
                "--quiet",
                "--package=profiled",
                "--message-format=json-render-diagnostics",
            ])
            .args((!record).then_some("--no-default-features"))
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        let reports = json_lines(&output.stdout);
        let ours = reports
            .iter()
            .find(|it| it["target"]["name"] == "profiled")
            .unwrap();
        let mut files = ours["filenames"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(Value::as_str);
        Path::new(files.find(|it| it.ends_with(".rmeta")).unwrap()).with_extension("rlib")
    })
}

fn json_lines(bytes: &[u8]) -> Vec<Value> {
    let text = String::from_utf8_lossy(bytes);
    let parse = |line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON:\n{text}"));
    text.lines().map(parse).collect()
}
