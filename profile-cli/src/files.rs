//! The files that a command line reads and writes.

use clap::ArgMatches;

use crate::args::Command;
use crate::input::Input;
use crate::output::{Destination, Format, Output};

impl Command {
    /// All that the command is told to read, and where its result goes.
    pub fn files(&self) -> (Vec<Input>, Destination) {
        let for_profile =
            |to: &Output, usual, name| Destination::for_profile(to.output.as_deref(), usual, name);
        match self {
            Command::Top(top) => {
                let format = if top.json { Format::Json } else { Format::Text };
                (
                    top.selection.inputs.clone(),
                    Destination::new(top.output.as_deref(), format),
                )
            }
            Command::List(list) => (
                list.selection.inputs.clone(),
                Destination::new(None, Format::Text),
            ),
            Command::Flame {
                selection, output, ..
            } => (
                selection.inputs.clone(),
                for_profile(output, Format::Svg, "flame.svg"),
            ),
            Command::Report { inputs, output, .. } => {
                let path = output.output.as_deref();
                (
                    inputs.clone(),
                    Destination::or_file(path, Format::Html, "report.html"),
                )
            }
            Command::Diff(diff) => (
                vec![diff.base.clone(), diff.new.clone()],
                Destination::new(diff.output.as_deref(), Format::Svg),
            ),
            Command::Merge { selection, output } => (
                selection.inputs.clone(),
                for_profile(output, Format::Pprof, "merged.pprof"),
            ),
            Command::Symbolize {
                input,
                binaries,
                output,
            } => {
                let binaries = binaries.iter().cloned().map(Input::File);
                let inputs = [input.clone()].into_iter().chain(binaries).collect();
                (
                    inputs,
                    for_profile(output, Format::Pprof, "symbolized.pprof"),
                )
            }
            Command::Completions { .. } => (Vec::new(), Destination::new(None, Format::Text)),
        }
    }
}

/// Whether `-o FILE` comes before one of several inputs, where a wildcard may have supplied `FILE`.
pub fn output_precedes_input(matches: &ArgMatches) -> bool {
    let Some((_, matches)) = matches.subcommand() else {
        return false;
    };
    let last_index = |name: &str| {
        let id = matches.ids().find(|id| *id == name)?;
        matches.indices_of(id.as_str())?.next_back()
    };
    last_index("output").is_some_and(|output| last_index("inputs") > Some(output))
}
