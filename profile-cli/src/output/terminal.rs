//! Standard output and standard error.

use std::io::{self, BufWriter, ErrorKind, Write};

use profiled_format::escape;

use crate::error::Error;

/// Prints text, with its colours only on a terminal.
pub fn print(text: &str) -> Result<(), Error> {
    send(&mut anstream::stdout().lock(), |out| {
        out.write_all(text.as_bytes())
    })
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn send(
    stdout: &mut dyn Write,
    write: impl FnOnce(&mut BufWriter<&mut dyn Write>) -> io::Result<()>,
) -> Result<(), Error> {
    let mut out = BufWriter::new(stdout);
    match write(&mut out).and_then(|()| out.flush()) {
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
