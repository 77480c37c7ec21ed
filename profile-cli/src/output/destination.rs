//! Decides where a result goes, and refuses to put it in place of anything that would be missed.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use profiled_format::{Profile, folded, html, pprof, svg, text, units};
use same_file::Handle;

use super::format::Format;
use super::{file, terminal};
use crate::error::Error;
use crate::input::{self, Content, Input};
use crate::kind;

/// What any profile may come to with its stacks spelled out.
const FREE_TEXT: u64 = 64 << 20;
/// How much more each location in a stack allows in folded stacks, which are never whole in memory.
const MAX_TEXT_PER_LOCATION: u64 = 2048;

#[derive(clap::Args)]
pub struct Output {
    /// The file to write, or `-`. Without it: standard output if that is redirected, else a file in
    /// the current directory
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

/// A place for a result, and the format to write there.
pub struct Destination {
    /// `None` is standard output.
    path: Option<PathBuf>,
    format: Format,
    /// Whether the user gave the path.
    is_named: bool,
}

impl Destination {
    /// The file at `path`, or standard output for `-` and for none.
    pub fn new(path: Option<&Path>, format: Format) -> Self {
        // Replacing `/dev/stdout` would drop what a redirection has gathered so far.
        let is_stdout =
            |path: &Path| path.as_os_str() == "-" || is_same_file(path, Handle::stdout());
        Self {
            path: path.filter(|path| !is_stdout(path)).map(Path::to_owned),
            format,
            is_named: true,
        }
    }

    /// For results that are of no use on a terminal, and go to `default_name` in its place.
    pub fn or_file(path: Option<&Path>, format: Format, default_name: &str) -> Self {
        if path.is_some() || !io::stdout().is_terminal() {
            return Self::new(path, format);
        }
        Self {
            path: Some(default_name.into()),
            format,
            is_named: false,
        }
    }

    /// The same for a profile, which is written in the format that the extension names.
    pub fn for_profile(path: Option<&Path>, usual: Format, default_name: &str) -> Self {
        let named = path.and_then(Format::of).filter(|&it| it != Format::Json);
        Self::or_file(path, named.unwrap_or(usual), default_name)
    }

    pub fn is_stdout(&self) -> bool {
        self.path.is_none()
    }

    /// Refuses a destination that is one of `inputs`, or a file that must not be replaced.
    /// `precedes_input` tells whether `-o` came before an input on the command line.
    pub fn check(&self, inputs: &[Input], precedes_input: bool) -> Result<(), Error> {
        let handle = || {
            self.path
                .as_ref()
                .map_or_else(Handle::stdout, Handle::from_path)
        };
        if self.path.as_ref().is_some_and(|path| !path.is_file()) {
            return Ok(());
        }
        let is_input = |input: &&Input| match (input, &self.path) {
            (Input::File(path), _) => is_same_file(path, handle()),
            (Input::Stdin, Some(path)) => is_same_file(path, Handle::stdin()),
            _ => false,
        };
        if let Some(input) = inputs.iter().find(is_input) {
            return Err(self.failure(format!("it is also read, as {input}; give -o another file")));
        }
        let checked = self
            .path
            .as_ref()
            .map(|path| self.check_file(path, precedes_input));
        checked
            .unwrap_or(Ok(()))
            .map_err(|cause| self.failure(cause))
    }

    fn check_file(&self, path: &Path, precedes_input: bool) -> io::Result<()> {
        let metadata = fs::metadata(path)?;
        if metadata.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        // Renaming asks no permission of the file that it replaces, so this does.
        let file = File::options().read(true).write(true).open(path)?;
        let content = input::content(Box::new(file))?;
        let is_replaceable = match content {
            _ if metadata.len() == 0 => true,
            Content::View(_) => true,
            Content::Pprof => self.format == Format::Pprof,
            Content::Folded => self.format == Format::Folded,
            Content::UnknownText => self.is_named && Format::of(path) == Some(self.format),
            Content::Other(..) | Content::UnknownBinary => false,
        };
        let advice = match content {
            _ if !is_replaceable => "give -o another file, or delete this one first",
            // The shell turns `-o *.pprof` into this.
            Content::Pprof | Content::Folded if precedes_input => {
                "to replace it, put -o after the inputs"
            }
            _ => return Ok(()),
        };
        Err(io::Error::other(format!(
            "it holds {}; {advice}",
            content.name()
        )))
    }

    /// Writes `profile`, which was read from `input`. `graph` applies if the format is SVG.
    pub fn write_profile(
        &self,
        profile: &Profile,
        input: &Input,
        graph: svg::Options,
    ) -> Result<(), Error> {
        let (title, index) = (input.title(profile), profile.default_index());
        match self.format {
            Format::Pprof => self.write(pprof::write(profile)),
            Format::Svg => self.write(svg::write_with(profile, index, &title, graph)),
            Format::Folded => {
                let locations: u64 = profile.samples.iter().map(|it| it.stack.len() as u64).sum();
                check_text_size(
                    profile,
                    input,
                    FREE_TEXT + MAX_TEXT_PER_LOCATION * locations,
                )?;
                self.stream(|out| folded::stream(profile, index, out))
            }
            Format::Text | Format::Json => {
                if text::lists_threads(profile) {
                    check_text_size(profile, input, FREE_TEXT)?;
                }
                self.write(text::write(profile))
            }
            Format::Html => self.write(html::write(&html::Report {
                title: &title,
                profiles: &[(kind::name(profile, input), profile)],
                ..Default::default()
            })),
        }
    }

    /// Writes text, whose colours only a terminal gets.
    pub fn print(&self, text: &str) -> Result<(), Error> {
        if self.is_stdout() {
            return terminal::print(text);
        }
        self.write(anstream::adapter::strip_str(text).to_string())
    }

    pub fn write(&self, bytes: impl AsRef<[u8]>) -> Result<(), Error> {
        self.stream(|out| out.write_all(bytes.as_ref()))
    }

    fn stream(
        &self,
        write: impl FnOnce(&mut BufWriter<&mut dyn Write>) -> io::Result<()>,
    ) -> Result<(), Error> {
        let Some(path) = &self.path else {
            return terminal::send(&mut io::stdout().lock(), write);
        };
        file::replace(path, write).map_err(|cause| self.failure(cause))?;
        terminal::say(&format!("wrote {}", path.display()));
        Ok(())
    }

    fn failure(&self, cause: impl std::fmt::Display) -> Error {
        match &self.path {
            Some(path) => Error::new(format!("can't write {}", path.display()), cause),
            None => Error::new("can't write to standard output", cause),
        }
    }
}

/// Only a regular file is opened, since opening a pipe could block.
fn is_same_file(path: &Path, other: io::Result<Handle>) -> bool {
    path.is_file() && other.is_ok_and(|other| Handle::from_path(path).is_ok_and(|it| it == other))
}

/// Text repeats a name wherever a stack has it, so a small profile can ask for gigabytes.
fn check_text_size(profile: &Profile, input: &Input, max: u64) -> Result<(), Error> {
    let size = text::size_of_stacks(profile);
    if size <= max {
        return Ok(());
    }
    let cause = format!(
        "its stacks would take {} as text; write .pprof or .html",
        units::bytes(size)
    );
    Err(Error::new(input, cause))
}
