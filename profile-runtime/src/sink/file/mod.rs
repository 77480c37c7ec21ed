//! Files: their names, safe writes and rotation.

mod author;
mod destination;
mod format;
mod history;
mod name;
mod open_file;
mod target;
mod template;

pub(crate) use destination::{Destination, Stage};
pub(crate) use format::Format;
pub(crate) use name::{exe_name, has_file, shown};
pub(crate) use open_file::OpenFile;
pub(crate) use target::{Target, Written, forget_parents_names, unix_time};
