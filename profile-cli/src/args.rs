//! The command line and its help.

use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueHint};

use crate::filter::{Filter, Search};
use crate::input::Input;
use crate::output::Output;
use crate::reshape::Reshape;
use crate::selection::Selection;

/// Reads profiles: top tables, flame graphs, HTML reports, comparisons and merges.
///
/// An input is a pprof file (gzipped or not), folded stacks, `-` for standard input, or a
/// /debug/pprof/ URL.
#[derive(Parser)]
#[command(
    name = "profiled",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  profiled top app_profile_cpu.pprof
  profiled report app_profile_*.pprof -o report.html
  profiled flame 'http://localhost:6060/debug/pprof/profile?seconds=5' -o cpu.svg
  profiled diff before.pprof after.pprof --fail-above 10%

Exit status: 0 done, 1 `diff` found a regression, 2 unusable input, 3 too few samples for `diff`."
)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,

    /// Refuse a download, or a gzipped input, that expands past this size [default: 256MiB, and for
    /// a gzip about 100 times its own size]
    #[arg(long, global = true, value_name = "SIZE", value_parser = size, display_order = 100)]
    pub max_size: Option<u64>,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the costliest functions
    #[command(after_help = "\
Examples:
  profiled top app_profile_cpu.pprof --cum -n 50
  profiled top app_profile_cpu.pprof --own --lines
  profiled top app_profile_cpu.pprof --by thread --focus parse
  profiled top app_profile_mem.pprof --sample inuse_space --sites
  profiled top cpu.pprof --label thread=main --json")]
    Top(Top),

    /// Print a function's source with the cost of each line
    #[command(after_help = "\
Examples:
  profiled list app::parse app_profile_cpu.pprof
  profiled list parse app_profile_mem.pprof --sample inuse_space --source ../app")]
    List(List),

    /// Draw a flame graph as SVG
    #[command(after_help = "\
Examples:
  profiled flame app_profile_cpu.pprof -o cpu.svg
  profiled flame - < stacks.folded > cpu.svg")]
    Flame {
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        reshape: Reshape,
        /// Also draw scaffolding, and the insides of the standard library
        #[arg(long)]
        all_frames: bool,
        #[command(flatten)]
        output: Output,
    },

    /// Write one HTML page of several profiles, which works offline
    #[command(after_help = "\
Examples:
  profiled report app_profile_cpu.pprof app_profile_mem.pprof -o report.html")]
    Report {
        /// Profiles; those of one kind are summed
        #[arg(required = true, value_name = "INPUT", value_hint = ValueHint::FilePath)]
        inputs: Vec<Input>,
        /// The page's heading [default: the executable's name]
        #[arg(long)]
        title: Option<String>,
        #[command(flatten)]
        output: Output,
    },

    /// Compare two profiles, allowing for sampling noise
    #[command(after_help = "\
Examples:
  profiled diff before.pprof after.pprof -o change.svg
  profiled diff main.pprof branch.pprof --fail-above 10%")]
    Diff(Diff),

    /// Sum profiles of one kind into one file
    #[command(after_help = "\
Examples:
  profiled merge cpu.pprof.* -o day.pprof
  profiled merge cpu.pprof -o cpu.folded")]
    Merge {
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        output: Output,
    },

    /// Name the addresses of a profile that was recorded with `symbols=off` or from a stripped binary
    #[command(after_help = "\
Examples:
  profiled symbolize cpu.pprof target/release/app -o named.pprof")]
    Symbolize {
        /// The profile
        #[arg(value_hint = ValueHint::FilePath)]
        input: Input,
        /// Executables, libraries or debug files, matched by build ID. Others are looked for at the
        /// paths in the profile
        #[arg(value_name = "BINARY")]
        binaries: Vec<PathBuf>,
        #[command(flatten)]
        output: Output,
    },

    /// Print a shell's completion script
    #[command(after_help = "\
Examples:
  profiled completions bash > ~/.local/share/bash-completion/completions/profiled")]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

#[derive(clap::Args)]
pub struct Top {
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub reshape: Reshape,
    /// Give each line of a function a row of its own
    #[arg(long, conflicts_with = "by")]
    pub lines: bool,
    /// How many rows to list; 0 lists all [default: 25, or all with --json]
    #[arg(short = 'n', long, value_name = "ROWS")]
    pub limit: Option<usize>,
    /// Sort by cumulative value
    #[arg(long)]
    pub cum: bool,
    /// Charge what the standard library does to the function that called it
    #[arg(long)]
    pub sites: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Write to this file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct List {
    /// A function's name, or part of one
    #[arg(value_parser = Search::parse)]
    pub function: Search,
    #[command(flatten)]
    pub selection: Selection,
    /// Where the program's own source is, if not at the paths in the profile
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub source: Option<PathBuf>,
    /// How many functions to list; 0 lists all
    #[arg(short = 'n', long, value_name = "FUNCTIONS", default_value_t = 5)]
    pub limit: usize,
}

#[derive(clap::Args)]
pub struct Diff {
    /// The profile from before
    #[arg(value_hint = ValueHint::FilePath)]
    pub base: Input,
    /// The profile from after
    #[arg(value_hint = ValueHint::FilePath)]
    pub new: Input,
    /// The sample type, such as `alloc_space` [default: the one that NEW opens on]
    #[arg(short, long, value_name = "TYPE")]
    pub sample: Option<String>,
    #[command(flatten)]
    pub filter: Filter,
    #[command(flatten)]
    pub reshape: Reshape,
    /// Exit 1 if a function with over 1% of the total grew by more than this, beyond sampling
    /// noise; exit 3 if there are too few samples to tell
    #[arg(long, value_name = "PERCENT", value_parser = fraction)]
    pub fail_above: Option<f64>,
    /// Scale BASE to NEW's total: compare shares, for runs of unequal length or machine speed
    #[arg(long)]
    pub normalize: bool,
    /// How many rows to list; 0 lists all [default: 25]
    #[arg(short = 'n', long, value_name = "ROWS")]
    pub limit: Option<usize>,
    /// Also draw the difference as an SVG flame graph
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

/// The rows of a table when no `--limit` is given.
pub const DEFAULT_ROWS: usize = 25;

/// How many rows a `--limit` allows.
pub fn rows(limit: usize) -> usize {
    if limit == 0 { usize::MAX } else { limit }
}

fn size(text: &str) -> Result<u64, &'static str> {
    profiled_spec::parse_size(text).ok_or("expected a size such as 2GiB")
}

/// The sign is required, since `0.1` could mean a tenth or a thousandth.
fn fraction(text: &str) -> Result<f64, &'static str> {
    let percent = text
        .trim()
        .strip_suffix('%')
        .and_then(|number| number.trim().parse().ok());
    let percent = percent.filter(|percent: &f64| percent.is_finite() && *percent >= 0.0);
    percent
        .map(|percent| percent / 100.0)
        .ok_or("expected a percentage such as 10%")
}
