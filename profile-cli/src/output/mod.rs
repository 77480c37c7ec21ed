//! Where results go: files, standard output, and one-line messages.

mod destination;
mod file;
mod format;
mod terminal;

pub use destination::{Destination, Output};
pub use format::Format;
pub use terminal::{print, say, with_bold_heading};
