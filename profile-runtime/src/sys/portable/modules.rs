//! The executable and libraries in memory, and the names in them, on any system.

use std::path::PathBuf;
use std::sync::{Mutex, Once};

use profiled_symbols::Frame;

use findshlibs::{Segment, SharedLibrary, TargetSharedLibrary};

use crate::lock;
use crate::sys::fork::holding_off_forks;
use crate::sys::module_map::{Image, Mapping, ModuleMap};
use crate::sys::os;

pub fn module_map() -> ModuleMap {
    static KNOWN: Mutex<Option<ModuleMap>> = Mutex::new(None);
    let mut mappings = Vec::new();
    holding_off_forks(|| TargetSharedLibrary::each(|module| add(module, &mut mappings)));
    let mut known = lock(&KNOWN);
    let module_map = known.get_or_insert_default();
    module_map.replace_loaded(mappings);
    module_map.clone()
}

/// The executable is listed first.
fn add(module: &TargetSharedLibrary<'_>, into: &mut Vec<Mapping>) {
    #[cfg(windows)]
    let Some(_held) = os::hold_module(module.virtual_memory_bias().0) else {
        return;
    };
    let is_first = into.is_empty();
    let header = module.actual_load_addr().0 as u64;
    for segment in module.segments().filter(Segment::is_code) {
        let start = segment.actual_virtual_memory_address(module).0 as u64;
        into.push(Mapping {
            range: start..start + segment.len() as u64,
            // SAFETY: only Linux reads the header, and its loader unloads nothing during a visit.
            file_offset: unsafe { os::file_offset(header, start) },
            path: PathBuf::from(module.name()),
            build_id: module.id().map(|it| it.to_string()).unwrap_or_default(),
            image: if is_first {
                Image::Executable
            } else {
                Image::Library
            },
        });
    }
}

/// The functions at each address, innermost first.
pub fn names(_mapping: &Mapping, addresses: &[u64]) -> Vec<Vec<Frame>> {
    let frames_at = |&address: &u64| {
        let mut frames = Vec::new();
        // It takes a return address, and looks at the byte before.
        backtrace::resolve((address + 1) as *mut _, |it| frames.extend(frame(it)));
        frames
    };
    addresses.iter().map(frames_at).collect()
}

fn frame(symbol: &backtrace::Symbol) -> Option<Frame> {
    let file = symbol.filename().map(|it| it.to_string_lossy());
    let name = String::from_utf8_lossy(symbol.name()?.as_bytes()).into_owned();
    let function = if cfg!(all(windows, target_env = "msvc")) {
        Frame::from_dbghelp_name(&name)
    } else if cfg!(target_os = "macos") {
        Frame::from_mach_o_symbol(&name)
    } else {
        Frame::from_symbol(&name)
    };
    Some(Frame {
        file: file
            .unwrap_or_default()
            .replace(std::path::MAIN_SEPARATOR, "/"),
        line: symbol.lineno().unwrap_or(0),
        ..function
    })
}

/// Handlers and destructors point into this code, so it must never be unloaded.
pub fn stay_loaded() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| os::pin_module(stay_loaded as *const _));
}
