//! One measured child process. It runs in an empty directory of its own, and reports figures by
//! printing `name=number`.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fmt::{self, Display};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use wait4::Wait4;

/// Numbers by name. A finished process has `wall_s`, `cpu_s` (all its threads and the children that
/// it waited for) and `peak_bytes`, besides those that it printed.
pub type Figures = BTreeMap<String, f64>;

/// Adds figures from the files that a process left in its directory.
pub type Inspector = fn(&Path, &mut Figures) -> Result<()>;

/// How to start a process.
#[derive(Clone)]
pub struct Program {
    path: PathBuf,
    scratch: PathBuf,
    args: Vec<OsString>,
    env: Vec<(String, String)>,
    cores: Vec<usize>,
    silent: bool,
    inspector: Option<Inspector>,
}

impl Program {
    pub fn new(path: PathBuf, scratch: &Path) -> Self {
        Self {
            path,
            scratch: scratch.into(),
            args: Vec::new(),
            env: Vec::new(),
            cores: Vec::new(),
            silent: false,
            inspector: None,
        }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args
            .extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    /// Passes `name=value`, the form in which the workloads take their settings.
    pub fn with(self, name: &str, value: impl Display) -> Self {
        self.args([format!("{name}={value}")])
    }

    pub fn env(mut self, name: &str, value: impl Display) -> Self {
        self.env.push((name.into(), value.to_string()));
        self
    }

    /// Keeps the whole process on these cores.
    pub fn on(mut self, cores: &[usize]) -> Self {
        self.cores = cores.into();
        self
    }

    /// For a program that reports no figures: drops its stdout, and shows its stderr only if it fails.
    pub fn silent(mut self) -> Self {
        self.silent = true;
        self
    }

    pub fn inspect(mut self, inspector: Inspector) -> Self {
        self.inspector = Some(inspector);
        self
    }

    pub fn start(&self) -> Result<Process<'_>> {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        let dir = self.scratch.join(format!(
            "process-{}",
            STARTED.fetch_add(1, Ordering::Relaxed)
        ));
        fs::create_dir(&dir)?;
        let mut command = Command::new(&self.path);
        command
            .args(&self.args)
            .env_remove("PROFILED")
            .envs(self.env.iter().cloned())
            .current_dir(&dir)
            .stdin(Stdio::piped())
            .stdout(if self.silent {
                Stdio::null()
            } else {
                Stdio::piped()
            })
            .stderr(File::create(dir.join("stderr"))?);

        // A child's peak memory starts from its parent's, so ours is first reset to what we use now.
        fs::write("/proc/self/clear_refs", "5")?;
        let everywhere = sched_getaffinity(None)?;
        if !self.cores.is_empty() {
            let mut cores = CpuSet::new();
            self.cores.iter().for_each(|&core| cores.set(core));
            sched_setaffinity(None, &cores)?;
        }
        let began = Instant::now();
        let spawned = command.spawn();
        sched_setaffinity(None, &everywhere)?;

        let mut child = spawned.with_context(|| format!("cannot start {self}"))?;
        let stdout = child.stdout.take().map(BufReader::new);
        Ok(Process {
            program: self,
            child,
            stdout,
            dir,
            began,
            reaped: false,
        })
    }

    /// Runs the program to its end. If it waits for turns, it gets one.
    pub fn run(&self) -> Result<Figures> {
        let mut process = self.start()?;
        process.give_turn();
        process.finish()
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}", self.path.display())?;
        self.args
            .iter()
            .try_for_each(|arg| write!(f, " {}", arg.display()))?;
        write!(f, "`")
    }
}

/// A running program, killed if it is dropped unfinished.
pub struct Process<'a> {
    program: &'a Program,
    child: Child,
    stdout: Option<BufReader<ChildStdout>>,
    dir: PathBuf,
    began: Instant,
    reaped: bool,
}

impl Process<'_> {
    /// Asks for one block of work. A process that has ended shows when it is next read.
    pub fn give_turn(&mut self) {
        if let Some(stdin) = &mut self.child.stdin {
            let _ = stdin.write_all(b"\n");
        }
    }

    /// Waits for the next line of figures.
    pub fn read(&mut self) -> Result<Figures> {
        let mut line = String::new();
        let stdout = self
            .stdout
            .as_mut()
            .context("a silent program has no figures")?;
        if stdout.read_line(&mut line)? == 0 {
            bail!(
                "{} ended early with {}:\n{}",
                self.program,
                self.child.wait()?,
                self.stderr()
            );
        }
        Ok(parse(&line))
    }

    pub fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }

    pub fn has_ended(&self) -> Result<bool> {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        Ok(waitid(WaitId::Pid(Pid::from_child(&self.child)), peek)?.is_some())
    }

    /// Closes the process's input and waits for it to succeed.
    pub fn finish(mut self) -> Result<Figures> {
        drop(self.child.stdin.take());
        let mut printed = String::new();
        if let Some(stdout) = &mut self.stdout {
            stdout.read_to_string(&mut printed)?;
        }
        let ended = self.child.wait4()?;
        let wall = self.began.elapsed();
        self.reaped = true;
        ensure!(
            ended.status.success(),
            "{} ended with {}:\n{}",
            self.program,
            ended.status,
            self.stderr()
        );
        if !self.program.silent {
            pass_on_once(&self.stderr());
        }

        let mut figures = parse(&printed);
        figures.insert("wall_s".into(), wall.as_secs_f64());
        figures.insert(
            "cpu_s".into(),
            (ended.rusage.utime + ended.rusage.stime).as_secs_f64(),
        );
        figures.insert("peak_bytes".into(), ended.rusage.maxrss as f64);
        if let Some(inspect) = self.program.inspector {
            inspect(&self.dir, &mut figures)
                .with_context(|| format!("in the files of {}", self.program))?;
        }
        Ok(figures)
    }

    fn stderr(&self) -> String {
        fs::read_to_string(self.dir.join("stderr")).unwrap_or_default()
    }
}

impl Drop for Process<'_> {
    fn drop(&mut self) {
        if !self.reaped {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
        let _ = fs::remove_dir_all(&self.dir);
    }
}

fn parse(printed: &str) -> Figures {
    let figure = |word: &str| {
        let (name, number) = word.split_once('=')?;
        Some((name.to_owned(), number.parse().ok()?))
    };
    printed.split_whitespace().filter_map(figure).collect()
}

/// A profiler's warning may mean that it recorded less than it was asked to, so the reader must see it.
fn pass_on_once(stderr: &str) {
    static SEEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let mut seen = SEEN.lock().expect("nothing panics under this lock");
    for line in stderr
        .lines()
        .filter(|line| seen.insert(line.replace(char::is_numeric, "")))
    {
        eprintln!("  {line}");
    }
}
