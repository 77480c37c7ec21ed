//! The `profiled` command: reads profiles, and prints or writes what they say.

#![forbid(unsafe_code)]

mod args;
mod diff;
mod error;
mod files;
mod filter;
mod input;
mod kind;
mod list;
mod merge;
mod output;
mod report;
mod reshape;
mod selection;
mod sum;
mod symbolize;
mod top;

use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches};
use profiled_format::svg;

use args::{Args, Command};
use error::Error;
use reshape::LabelFrame;

fn main() -> ExitCode {
    let matches = Args::command().get_matches();
    let args = Args::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    run(args, &matches).unwrap_or_else(|error| {
        output::say(&error.to_string());
        ExitCode::from(2)
    })
}

fn run(Args { command, max_size }: Args, matches: &ArgMatches) -> Result<ExitCode, Error> {
    // The destination is checked first, since reading a URL can take a minute.
    let (inputs, destination) = command.files();
    destination.check(&inputs, files::output_precedes_input(matches))?;
    match command {
        Command::Top(args) => top::run(&args, &destination, max_size)?,
        Command::List(args) => list::run(&args, &destination, max_size)?,
        Command::Flame {
            selection,
            reshape,
            all_frames,
            ..
        } => {
            let profile = selection.read_reshaped(&reshape, LabelFrame::Root, max_size)?;
            let graph = svg::Options {
                all_frames,
                base: None,
            };
            destination.write_profile(&profile, &inputs[0], graph)?;
        }
        Command::Merge { selection, .. } => {
            destination.write_profile(
                &selection.read(max_size)?,
                &inputs[0],
                svg::Options::default(),
            )?;
        }
        Command::Report { title, .. } => report::run(&inputs, title, &destination, max_size)?,
        Command::Diff(args) => return diff::run(&args, &destination, max_size),
        Command::Symbolize {
            input, binaries, ..
        } => {
            let mut profile = input.read(max_size)?;
            symbolize::run(&mut profile, &input, &binaries)?;
            destination.write_profile(&profile, &input, svg::Options::default())?;
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "profiled", &mut script);
            destination.write(script)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
