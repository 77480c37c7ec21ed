//! Draws the folded stacks in the files named, as `inferno-flamegraph` does with its defaults.

use std::io::{self, BufWriter};
use std::path::PathBuf;

use inferno::flamegraph::{Options, from_files};

fn main() -> io::Result<()> {
    let files: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    from_files(
        &mut Options::default(),
        &files,
        BufWriter::new(io::stdout().lock()),
    )
}
