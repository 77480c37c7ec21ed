//! Finds a module's separate debug file, in the places where GDB looks.

use std::ffi::CStr;
use std::path::{Path, PathBuf};

use crate::bytes::Bytes;
use crate::module::Module;

const DEBUG_ROOT: &str = "/usr/lib/debug";
const SYSTEM_LIBRARIES: [&str; 4] = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"];

pub(crate) struct DebugFile {
    pub(crate) bytes: Bytes<'static>,
    /// False for a system library: inflating libc's DWARF takes a hundred times as long as all else.
    pub(crate) wants_lines: bool,
}

/// Only a file with the module's own build ID is accepted, so a stale one can't give wrong names.
pub(crate) fn find(path: &Path, module: &Module<'_>) -> Option<DebugFile> {
    let build_id = module.build_id();
    if module.section(".debug_line").is_some() || build_id.is_empty() {
        return None;
    }
    let bytes = candidates(path, module, &build_id)
        .iter()
        .find_map(|candidate| {
            let bytes = Bytes::map(candidate).ok()?;
            let matches = *candidate != path && Module::parse(&bytes).ok()?.build_id() == build_id;
            matches.then_some(bytes)
        })?;
    let is_library = path.file_name()?.to_string_lossy().contains(".so");
    let in_system = SYSTEM_LIBRARIES.iter().any(|root| path.starts_with(root));
    Some(DebugFile {
        bytes,
        wants_lines: !(is_library && in_system),
    })
}

fn candidates(path: &Path, module: &Module<'_>, build_id: &str) -> Vec<PathBuf> {
    let (head, tail) = build_id.split_at(2);
    let mut paths = vec![format!("{DEBUG_ROOT}/.build-id/{head}/{tail}.debug").into()];
    if let Some(directory) = path.parent()
        && let Some(link) = module.contents(".gnu_debuglink")
        && let Ok(Ok(name)) = CStr::from_bytes_until_nul(&link).map(CStr::to_str)
    {
        let mirrored = Path::new(DEBUG_ROOT).join(directory.strip_prefix("/").unwrap_or(directory));
        paths.extend([directory, &directory.join(".debug"), &mirrored].map(|it| it.join(name)));
    }
    paths
}
