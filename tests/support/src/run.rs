//! A workload while it runs, and what it left behind.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::str::FromStr;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use crate::Profile;
use crate::program::Home;

/// A running program. Dropping it kills the program.
pub struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
    deadline: Instant,
    home: Arc<Home>,
}

impl Running {
    pub(crate) fn start(mut command: Command, home: Arc<Home>, timeout: Duration) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let append = |log| File::options().append(true).open(log).unwrap();
        command.stdin(Stdio::piped());
        command.stdout(append(&stdout)).stderr(append(&stderr));
        // SAFETY: `signal` may be called between fork and exec.
        unsafe {
            // A shell starts background jobs with SIGINT ignored, and children would inherit that.
            command.pre_exec(|| {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                Ok(())
            });
        }
        Running {
            child: command.spawn().unwrap(),
            stdout,
            stderr,
            deadline: Instant::now() + timeout,
            home,
        }
    }

    /// The process ID.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// A path inside the working directory.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.home.work.join(name)
    }

    /// All that the program has written to stdout so far.
    pub fn stdout(&self) -> String {
        text(self.stdout.path())
    }

    /// All that the program has written to stderr so far.
    pub fn stderr(&self) -> String {
        text(self.stderr.path())
    }

    /// The value of a field of `/proc/PID/status`, such as `Threads`.
    pub fn status(&self, field: &str) -> String {
        let status = text(format!("/proc/{}/status", self.pid()).as_ref());
        let value = |line| str::strip_prefix(line, field)?.strip_prefix(':');
        status.lines().find_map(value).unwrap().trim().into()
    }

    /// Whether the program has a handler for `signal`.
    pub fn catches(&self, signal: i32) -> bool {
        u64::from_str_radix(&self.status("SigCgt"), 16).unwrap() >> (signal - 1) & 1 == 1
    }

    /// Polls until `probe` gives a value. Fails if the program ends or times out first.
    #[track_caller]
    pub fn until<T>(&mut self, what: &str, mut probe: impl FnMut(&Self) -> Option<T>) -> T {
        loop {
            let ended = self.child.try_wait().unwrap();
            if let Some(found) = probe(self) {
                return found;
            }
            if let Some(status) = ended {
                panic!("the program ended ({status}) before {what}");
            }
            self.pause(what);
        }
    }

    /// Waits until the program prints `key=value`, and gives the value.
    #[track_caller]
    pub fn truth<T: FromStr>(&mut self, key: &str) -> T {
        self.until(&format!("`{key}=`"), |this| truth_in(&this.stdout(), key))
    }

    /// Waits for a whole line on stderr that contains `part`, and gives the line.
    #[track_caller]
    pub fn stderr_line(&mut self, part: &str) -> String {
        self.until(&format!("`{part}` on stderr"), |this| {
            whole_lines(&this.stderr())
                .find(|line| line.contains(part))
                .map(String::from)
        })
    }

    /// Waits until a file exists, and gives its path.
    #[track_caller]
    pub fn file(&mut self, name: &str) -> PathBuf {
        self.until(name, |this| Some(this.path(name)).filter(|it| it.exists()))
    }

    /// Lets the program past one `programs::wait_for_test`.
    pub fn proceed(&mut self) {
        self.child.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    }

    /// Sends the program a signal.
    #[track_caller]
    pub fn signal(&mut self, signal: i32) {
        assert_eq!(self.child.try_wait().unwrap(), None, "it has already ended");
        // SAFETY: the child is not reaped, so the ID is still its own.
        assert_eq!(unsafe { libc::kill(self.pid() as i32, signal) }, 0);
    }

    /// Sends a signal to the process group that the program leads, as Ctrl-C does.
    #[track_caller]
    pub fn signal_group(&mut self, signal: i32) {
        // SAFETY: the child is not reaped, so a group with its ID can only be its own.
        assert_eq!(unsafe { libc::kill(-(self.pid() as i32), signal) }, 0);
    }

    /// Waits for the end, whatever the exit status. Stdin stays open until then.
    #[track_caller]
    pub fn wait(mut self) -> Run {
        loop {
            if let Some(status) = self.child.try_wait().unwrap() {
                return Run {
                    status,
                    pid: self.pid(),
                    stdout: self.stdout(),
                    stderr: self.stderr(),
                    home: self.home.clone(),
                };
            }
            self.pause("the program's end");
        }
    }

    #[track_caller]
    fn pause(&self, what: &str) {
        let in_time = Instant::now() < self.deadline;
        assert!(in_time, "timed out waiting for {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        show_on_failure(&self.stdout(), &self.stderr());
    }
}

/// A program that has ended. Its directory lasts as long as this value.
pub struct Run {
    /// How it ended.
    pub status: ExitStatus,
    /// The process ID that it had.
    pub pid: u32,
    /// All that it wrote to stdout.
    pub stdout: String,
    /// All that it wrote to stderr.
    pub stderr: String,
    home: Arc<Home>,
}

impl Run {
    /// The signal that ended it, if one did.
    pub fn signal(&self) -> Option<i32> {
        self.status.signal()
    }

    /// The value of the last `key=value` line on stdout.
    #[track_caller]
    pub fn truth<T: FromStr>(&self, key: &str) -> T {
        truth_in(&self.stdout, key).unwrap_or_else(|| panic!("no readable `{key}=` on stdout"))
    }

    /// A path inside the working directory.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.home.work.join(name)
    }

    /// The sorted names of all files in and below the working directory, relative to it.
    pub fn files(&self) -> Vec<String> {
        let mut names = Vec::new();
        let mut directories = vec![self.home.work.clone()];
        while let Some(directory) = directories.pop() {
            for entry in fs::read_dir(directory).unwrap().map(Result::unwrap) {
                let path = entry.path();
                if entry.file_type().unwrap().is_dir() {
                    directories.push(path);
                } else {
                    let name = path.strip_prefix(&self.home.work).unwrap();
                    names.push(name.display().to_string());
                }
            }
        }
        names.sort();
        names
    }

    /// Asserts that the `programs::resources` printed as `before` and `after` show no leak.
    #[track_caller]
    pub fn assert_no_leak(&self, allowed_rss_growth: u64) {
        for resource in ["descriptors", "threads", "timers", "rss"] {
            let count = |when| self.truth::<u64>(&format!("{when}_{resource}"));
            let (before, after) = (count("before"), count("after"));
            println!("{resource}: {before} before, {after} after");
            let allowed = if resource == "rss" {
                allowed_rss_growth
            } else {
                0
            };
            assert!(after <= before + allowed, "{resource} grew");
        }
    }

    /// The text of a file that the program wrote.
    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        text(&self.existing(name))
    }

    /// A pprof file that the program wrote.
    #[track_caller]
    pub fn profile(&self, name: &str) -> Profile {
        Profile::read(self.existing(name))
    }

    #[track_caller]
    fn existing(&self, name: &str) -> PathBuf {
        let path = self.path(name);
        assert!(path.exists(), "no `{name}` among {:?}", self.files());
        path
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        show_on_failure(&self.stdout, &self.stderr);
    }
}

fn show_on_failure(stdout: &str, stderr: &str) {
    if thread::panicking() {
        println!("--- the program's stdout\n{stdout}--- the program's stderr\n{stderr}");
    }
}

fn text(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()
}

fn whole_lines(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split_inclusive('\n')
        .filter_map(|line| line.strip_suffix('\n'))
}

fn truth_in<T: FromStr>(stdout: &str, key: &str) -> Option<T> {
    let mut lines = whole_lines(stdout).rev();
    let value = lines.find_map(|line| line.strip_prefix(key)?.strip_prefix('='))?;
    value.parse().ok()
}
