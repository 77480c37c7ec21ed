//! A program that runs itself again. `PROFILED` holds the spec.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use programs::{arg, burn, truth};

#[profiled::profiled]
fn main() {
    programs::scenarios!(spawns, execs, child);
}

fn again() -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.arg("child");
    command
}

/// Runs as many children as argument 1 says, one after another.
fn spawns() {
    for _ in 0..arg(1) {
        assert!(again().status().unwrap().success());
    }
}

/// Computes for the milliseconds of argument 1, and becomes `child`.
#[inline(never)]
fn execs() {
    truth("cpu_ns", burn(Duration::from_millis(arg(1))).as_nanos());
    panic!("{}", again().exec());
}

#[inline(never)]
fn child() {
    burn(Duration::from_millis(10));
}
