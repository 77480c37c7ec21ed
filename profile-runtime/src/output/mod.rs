//! Where a recording's results go: file names, safe writes, rotation and the summary.

mod format;
mod history;
mod name;
mod place;
mod results;
mod summary;
mod target;
mod template;

pub(crate) use format::Format;
pub(crate) use name::{exe_name, has_file, shown};
pub(crate) use place::{Place, Sink, Stage};
pub(crate) use results::Results;
pub(crate) use summary::Summary;
pub(crate) use target::{Target, Written, unix_time};
