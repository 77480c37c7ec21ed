//! The `profiled` command: reads profiles, and prints or writes what they say.

#![forbid(unsafe_code)]

mod args;
mod diff;
mod error;
mod input;
mod merge;
mod output;
mod report;
mod symbolize;
mod top;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use args::{Args, Command};
use error::Error;
use output::Format;

fn main() -> ExitCode {
    run(Args::parse()).unwrap_or_else(|error| {
        output::say(&error.to_string());
        ExitCode::from(2)
    })
}

fn run(Args { command, max_size }: Args) -> Result<ExitCode, Error> {
    match command {
        Command::Top(args) => top::run(&args, max_size)?,
        Command::Flame { selection, output } => {
            let profile = selection.read(max_size)?;
            output.write_profile(&profile, &selection.inputs, Format::Svg, "flame.svg")?;
        }
        Command::Report {
            inputs,
            title,
            output,
        } => report::run(&inputs, title, &output, max_size)?,
        Command::Diff(args) => return diff::run(&args, max_size),
        Command::Merge { selection, output } => {
            let profile = selection.read(max_size)?;
            output.write_profile(&profile, &selection.inputs, Format::Pprof, "merged.pprof")?;
        }
        Command::Symbolize {
            input,
            binaries,
            output,
        } => {
            let mut profile = input.read(max_size)?;
            symbolize::run(&mut profile, &input, &binaries)?;
            output.write_profile(&profile, &[input], Format::Pprof, "symbolized.pprof")?;
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "profiled", &mut script);
            output::print_bytes(&script)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
