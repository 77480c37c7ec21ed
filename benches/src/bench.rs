//! What every suite is given: cargo, the built programs, a scratch directory and the cores.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use rustix::thread::{CpuSet, sched_getaffinity};

use crate::process::Program;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Where the linker happens to put its code moves a program by a few percent.
const LAYOUTS: usize = 10;

pub struct Bench {
    quick: bool,
    cores: Vec<usize>,
    scratch: PathBuf,
    /// The cargo commands that have run, since suites share programs.
    done: Mutex<HashSet<String>>,
}

impl Bench {
    pub fn new(quick: bool) -> Result<Self> {
        let allowed = sched_getaffinity(None)?;
        let cores: Vec<usize> = (0..CpuSet::MAX_CPU)
            .filter(|&core| allowed.is_set(core))
            .collect();
        ensure!(
            cores.len() >= 2,
            "the benchmarks need two cores, and have {}",
            cores.len()
        );
        let scratch = target().join(format!("scratch-{}", std::process::id()));
        fs::create_dir_all(&scratch)
            .with_context(|| format!("cannot create {}", scratch.display()))?;
        Ok(Self {
            quick,
            cores,
            scratch,
            done: Mutex::default(),
        })
    }

    /// A count of rounds or calls: `full`, or `quick` under `--quick`.
    pub fn count(&self, full: usize, quick: usize) -> usize {
        if self.quick { quick } else { full }
    }

    /// The cores that this process may use; at least two.
    pub fn cores(&self) -> &[usize] {
        &self.cores
    }

    /// A directory for generated inputs, removed when the run ends.
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// Runs cargo in this workspace, to prepare a suite.
    pub fn cargo(&self, args: &[&str]) -> Result<()> {
        if !self
            .done
            .lock()
            .expect("nothing panics under this lock")
            .insert(args.join(" "))
        {
            return Ok(());
        }
        let status = Command::new(env!("CARGO"))
            .args(args)
            .current_dir(ROOT)
            .env("CARGO_TARGET_DIR", target())
            .status()?;
        ensure!(status.success(), "`cargo {}` failed", args.join(" "));
        Ok(())
    }

    /// Builds packages of this workspace, one at a time so that a peer's features never reach our dependencies.
    pub fn build(&self, packages: &[&str]) -> Result<()> {
        packages
            .iter()
            .try_for_each(|package| self.cargo(&["build", "--release", "--package", package]))
    }

    /// A program that [`build`](Self::build) or [`cargo`](Self::cargo) made in release mode.
    pub fn built(&self, name: &str) -> Program {
        self.program(target().join("release").join(name))
    }

    /// Links a binary [`LAYOUTS`] times, with its functions in a new order each time.
    pub fn build_layouts(&self, package: &str, name: &str) -> Result<()> {
        let rustc = ["rustc", "--release", "--package", package, "--bin", name];
        fs::create_dir_all(target().join("layouts"))?;
        for layout in 0..self.layouts() {
            let shuffle = format!("-Clink-arg=-Wl,--shuffle-sections=.text*={}", layout + 1);
            self.cargo(&[&rustc[..], &["--", &shuffle]].concat())?;
            fs::copy(target().join("release").join(name), layout_of(name, layout))?;
        }
        // Puts the usual one back.
        self.cargo(&rustc)
    }

    /// How many layouts two different builds are compared over.
    pub fn layouts(&self) -> usize {
        self.count(LAYOUTS, 2)
    }

    /// A program that [`build_layouts`](Self::build_layouts) made.
    pub fn laid_out(&self, name: &str, layout: usize) -> Program {
        self.program(layout_of(name, layout))
    }

    /// Any other program, by its path or its name on `PATH`.
    pub fn program(&self, path: impl Into<PathBuf>) -> Program {
        Program::new(path.into(), self.scratch())
    }

    /// A cargo command of this workspace that is itself what is measured.
    pub fn timed_cargo(&self, args: &[&str]) -> Program {
        self.program(env!("CARGO"))
            .args([
                args[0],
                "--offline",
                "--manifest-path",
                &format!("{ROOT}/Cargo.toml"),
            ])
            .args(&args[1..])
            .env("CARGO_TARGET_DIR", target().display())
            .silent()
    }

    /// The heading of the results: what they were measured on.
    pub fn describe(&self) -> Result<String> {
        let cpuinfo = fs::read_to_string("/proc/cpuinfo")?;
        let model = cpuinfo
            .lines()
            .find_map(|line| Some(line.strip_prefix("model name")?.split_once(": ")?.1))
            .unwrap_or(std::env::consts::ARCH);
        let kernel = fs::read_to_string("/proc/sys/kernel/osrelease")?;
        let rustc = Command::new("rustc").arg("--version").output()?.stdout;
        Ok(format!(
            "# Benchmarks\n\n{model}, {} cores, Linux {}, {}. Brackets hold 95% confidence intervals.{}",
            self.cores.len(),
            kernel.trim(),
            String::from_utf8_lossy(&rustc).trim(),
            if self.quick {
                " **A quick run: the figures are rough.**"
            } else {
                ""
            },
        ))
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.scratch);
    }
}

fn layout_of(name: &str, layout: usize) -> PathBuf {
    target().join(format!("layouts/{name}-{layout}"))
}

/// Where the programs are built.
pub fn target() -> PathBuf {
    Path::new(ROOT).join("target")
}
