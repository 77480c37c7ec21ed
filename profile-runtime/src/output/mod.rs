//! Where a recording's results go: file names, safe writes, rotation and the summary.

mod claim;
mod place;

pub(crate) use place::{Place, Sink, Stage};

/// The executable's file name.
pub(crate) fn exe_name() -> &'static str {
    static NAME: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
        let path = std::env::current_exe().unwrap_or_default();
        let name = path.file_name().unwrap_or("program".as_ref());
        name.to_string_lossy().into()
    });
    &NAME
}
