//! Which files the code in memory comes from, and the names in them.

use std::ffi::{CStr, OsStr};
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::slice;
use std::sync::Mutex;

use profiled_symbols::{Frame, Source};

pub use super::loader::stay_loaded;
use super::loader::{Loaded, auxiliary, visit};
use crate::lock;
use crate::sys::module_map::{Image, Mapping, ModuleMap};

/// Taken inside the loader's lock, or alone.
static KNOWN: Mutex<Option<ModuleMap>> = Mutex::new(None);

/// As of the last [`refresh`].
pub fn module_map() -> ModuleMap {
    lock(&KNOWN).clone().unwrap_or_default()
}

/// Reads the loader's list again. Call it inside a [`visit`], so that the result stays true.
pub fn refresh() -> ModuleMap {
    let mut mappings = Vec::new();
    visit(|module| {
        mappings.extend(mappings_of(module, mappings.is_empty()));
        ControlFlow::Continue(())
    });
    let mut known = lock(&KNOWN);
    known.get_or_insert_default().replace_loaded(mappings);
    known.clone().unwrap_or_default()
}

/// The functions at each address, innermost first. Empty if the module can't be read.
pub fn names(mapping: &Mapping, addresses: &[u64]) -> Vec<Vec<Frame>> {
    let running = Path::new("/proc/self/exe");
    let source = match mapping.image {
        Image::Memory(bytes) => Source::Bytes(bytes),
        // It has been replaced or deleted, or may be out of this user's reach.
        Image::Executable
            if running.canonicalize().ok().as_ref() != Some(&mapping.path) && running.exists() =>
        {
            Source::File(running)
        }
        _ => Source::File(&mapping.path),
    };
    let offsets: Vec<_> = addresses
        .iter()
        .map(|it| it - mapping.range.start + mapping.file_offset)
        .collect();
    let symbols =
        profiled_symbols::symbolize(source, &mapping.build_id, &offsets).unwrap_or_default();
    symbols.frames
}

fn mappings_of(module: Loaded<'_>, executable: bool) -> impl Iterator<Item = Mapping> {
    let segments = module
        .segments(libc::PT_LOAD)
        .filter(|it| it.p_flags & libc::PF_X != 0);
    segments.map(move |segment| {
        let vdso = auxiliary(libc::AT_SYSINFO_EHDR);
        let (path, image) = if executable {
            static PATH: std::sync::OnceLock<PathBuf> = std::sync::OnceLock::new();
            let path =
                PATH.get_or_init(|| std::env::current_exe().unwrap_or_else(|_| started_as()));
            (path.clone(), Image::Executable)
        } else if vdso != 0 && module.segment_at(vdso).is_some() {
            // SAFETY: the kernel maps the vDSO's whole file, which ends with its section headers,
            // for the life of the process.
            let file = unsafe {
                let header = &*(vdso as *const libc::Elf64_Ehdr);
                let headers = usize::from(header.e_shnum) * usize::from(header.e_shentsize);
                slice::from_raw_parts(vdso as *const u8, header.e_shoff as usize + headers)
            };
            ("[vdso]".into(), Image::Memory(file))
        } else {
            let name = module.name();
            (
                std::path::absolute(name).unwrap_or_else(|_| name.into()),
                Image::Library,
            )
        };
        // Whole pages, as the kernel maps them and as viewers expect.
        let (range, lead) = (module.range(segment), segment.p_offset % 4096);
        Mapping {
            range: range.start - lead..range.end.next_multiple_of(4096),
            file_offset: segment.p_offset - lead,
            path,
            build_id: module
                .build_id()
                .unwrap_or_default()
                .iter()
                .map(|it| format!("{it:02x}"))
                .collect(),
            image,
        }
    })
}

/// The path that was given to `exec`, for when there is no `/proc` to ask.
fn started_as() -> PathBuf {
    let name = auxiliary(libc::AT_EXECFN) as *const libc::c_char;
    // SAFETY: the kernel leaves this C string on the first stack, for the life of the process.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) });
    std::path::absolute(OsStr::from_bytes(name.unwrap_or_default().to_bytes())).unwrap_or_default()
}
