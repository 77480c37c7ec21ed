//! Builds the programs, measures `profiled` beside its peers, and prints a Markdown table a suite.

mod bench;
mod interleave;
mod process;
mod recorded;
mod stats;
mod suites;
mod table;

use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::builder::PossibleValue;
use clap::{Arg, ArgAction, Command};

use bench::Bench;
use suites::{SUITES, Suite};

fn main() -> Result<ExitCode> {
    let args = command_line().get_matches();
    let named: Vec<&String> = args.get_many("suite").unwrap_or_default().collect();
    let chosen: Vec<&Suite> = SUITES
        .iter()
        .filter(|suite| named.is_empty() || named.iter().any(|name| *name == suite.name))
        .collect();
    let bench = Bench::new(args.get_flag("quick"))?;

    for suite in &chosen {
        (suite.build)(&bench).with_context(|| format!("cannot build suite {}", suite.name))?;
    }
    if args.get_flag("build-only") {
        return Ok(ExitCode::SUCCESS);
    }

    println!("{}", bench.describe()?);
    let mut status = ExitCode::SUCCESS;
    for suite in chosen {
        eprintln!("measuring {}", suite.name);
        let began = Instant::now();
        match (suite.run)(&bench) {
            Ok(rows) => {
                let seconds = began.elapsed().as_secs();
                println!("\n## {}: {} ({seconds} s)\n", suite.name, suite.about);
                print!("{}", table::markdown(&rows));
            }
            Err(error) => {
                println!("\n## {}: failed\n\n```\n{error:#}\n```", suite.name);
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}

fn command_line() -> Command {
    let flag = |name: &'static str, help: &'static str| {
        Arg::new(name)
            .long(name)
            .help(help)
            .action(ArgAction::SetTrue)
    };
    let suites = SUITES.iter().map(|suite| {
        PossibleValue::new(suite.name).help(format!("{} (about {} s)", suite.about, suite.seconds))
    });
    Command::new("profiled-benches")
        .about("Measures profiled beside its peers, and prints Markdown")
        .arg(
            Arg::new("suite")
                .help("The suites to run; all of them if none is named")
                .num_args(0..)
                .value_parser(suites.collect::<Vec<_>>()),
        )
        .arg(flag(
            "build-only",
            "Build what the suites need, and measure nothing",
        ))
        .arg(flag(
            "quick",
            "Run few rounds: shows that the suites work, with rough figures",
        ))
}
