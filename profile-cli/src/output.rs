//! Where results go: whole files, standard output, and one-line messages.

use std::fs::{self, File};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use profiled_format::{Profile, escape, folded, html, pprof, svg, text};

use crate::error::Error;
use crate::input::Input;
use crate::report;

#[derive(Clone, Copy)]
pub enum Format {
    Pprof,
    Svg,
    Html,
    Folded,
    Text,
}

#[derive(clap::Args)]
pub struct Output {
    /// The file to write, or `-`. Without it: standard output if that is redirected, else a file in
    /// the current directory
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Output {
    /// Writes `profile` in the format that the output's extension names, or else in the `usual` one.
    pub fn write_profile(
        &self,
        profile: &Profile,
        inputs: &[Input],
        usual: Format,
        default_name: &str,
    ) -> Result<(), Error> {
        let (title, index) = (inputs[0].title(profile), profile.default_index());
        let bytes = match self.format().unwrap_or(usual) {
            Format::Pprof => pprof::write(profile),
            Format::Svg => svg::write(profile, index, &title).into(),
            Format::Folded => folded::write(profile, index).into(),
            Format::Text => text::write(profile).into(),
            Format::Html => {
                let profiles = &[(report::kind(profile, &inputs[0]), profile)];
                html::write(&html::Report {
                    title: &title,
                    profiles,
                    ..Default::default()
                })
                .into()
            }
        };
        self.write(&bytes, default_name)
    }

    pub fn write(&self, bytes: &[u8], default_name: &str) -> Result<(), Error> {
        match &self.output {
            Some(path) => save(path, bytes),
            None if io::stdout().is_terminal() => save(Path::new(default_name), bytes),
            None => print_bytes(bytes),
        }
    }

    fn format(&self) -> Option<Format> {
        match self
            .output
            .as_ref()?
            .extension()?
            .to_ascii_lowercase()
            .to_str()?
        {
            "pprof" => Some(Format::Pprof),
            "svg" => Some(Format::Svg),
            "html" => Some(Format::Html),
            "folded" => Some(Format::Folded),
            "txt" => Some(Format::Text),
            _ => None,
        }
    }
}

/// Writes the file at `path` and says so, or for `-` writes to standard output.
pub fn save(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    if path.as_os_str() == "-" {
        return print_bytes(bytes);
    }
    replace(path, bytes)
        .map_err(|cause| Error::new(format!("can't write {}", path.display()), cause))?;
    say(&format!("wrote {}", path.display()));
    Ok(())
}

/// A regular file is whole or absent: written beside its target, then renamed.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let directory = path.parent().unwrap_or(&path);
    fs::create_dir_all(directory)?;
    let mut file = tempfile::Builder::new().make_in(directory, |path| File::create_new(path))?;
    file.as_file_mut().write_all(bytes)?;
    file.persist(&path)?;
    Ok(())
}

/// Prints text, with its colours only on a terminal.
pub fn print(text: &str) -> Result<(), Error> {
    send(anstream::stdout().lock(), text.as_bytes())
}

pub fn print_bytes(bytes: &[u8]) -> Result<(), Error> {
    send(io::stdout().lock(), bytes)
}

/// A reader that has seen enough, such as `head`, is no error.
fn send(mut stdout: impl Write, bytes: &[u8]) -> Result<(), Error> {
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::new("standard output", cause))
        }
        _ => Ok(()),
    }
}

/// One line on standard error, whatever `message` holds.
pub fn say(message: &str) {
    let _ = writeln!(io::stderr(), "profiled: {}", escape::terminal(message));
}

/// `table` with its first line in bold.
pub fn with_bold_heading(table: &str) -> String {
    let bold = anstyle::Style::new().bold();
    let (heading, rows) = table.split_once('\n').unwrap_or((table, ""));
    format!("{bold}{heading}{bold:#}\n{rows}")
}
