//! The executable and libraries in memory, as the dynamic loader lists them.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::{ControlFlow, Range};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::slice;
use std::sync::{Arc, Mutex, Once};

use libc::{Elf64_Phdr as Segment, dl_phdr_info};
use profiled_symbols::{Frame, Source};

pub use super::atlas::{Atlas, Image, Mapping};
use super::fork::holding_off_forks;
use super::unwind::{Code, Tables};
use crate::lock;

/// A module while the loader's lock keeps it in memory.
#[derive(Clone, Copy)]
pub(super) struct Loaded<'a> {
    info: &'a dl_phdr_info,
}

/// Changes whenever a module is loaded or unloaded.
pub(super) type Version = (u64, u64);

impl<'a> Loaded<'a> {
    /// What is added to the module's own addresses.
    pub fn bias(self) -> u64 {
        self.info.dlpi_addr
    }

    pub fn version(self) -> Version {
        (self.info.dlpi_adds, self.info.dlpi_subs)
    }

    pub fn segments(self, kind: u32) -> impl Iterator<Item = &'a Segment> {
        // SAFETY: the loader gives the module's program headers and their number.
        let all =
            unsafe { slice::from_raw_parts(self.info.dlpi_phdr, self.info.dlpi_phnum.into()) };
        all.iter().filter(move |it| it.p_type == kind)
    }

    pub fn range(self, segment: &Segment) -> Range<u64> {
        let start = self.bias().wrapping_add(segment.p_vaddr);
        start..start.saturating_add(segment.p_memsz)
    }

    /// The loaded segment that holds `address`.
    pub fn segment_at(self, address: u64) -> Option<&'a Segment> {
        self.segments(libc::PT_LOAD)
            .find(|it| self.range(it).contains(&address))
    }

    /// From `address` to the end of its segment, which must be readable and never written.
    pub fn constant_bytes(self, address: u64) -> Option<&'a [u8]> {
        let segment = self
            .segment_at(address)
            .filter(|it| it.p_flags & libc::PF_R != 0)?;
        let length = (self.range(segment).end - address) as usize;
        // SAFETY: the range is in a readable segment of a module that is held in memory for `'a`.
        Some(unsafe { slice::from_raw_parts(address as *const u8, length) })
    }

    fn name(self) -> &'a OsStr {
        let name = self.info.dlpi_name;
        // SAFETY: a name that the loader gives is a C string that lives as long as the module.
        let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) });
        OsStr::from_bytes(name.unwrap_or_default().to_bytes())
    }

    fn build_id(self) -> Option<&'a [u8]> {
        const NT_GNU_BUILD_ID: usize = 3;
        self.segments(libc::PT_NOTE).find_map(|segment| {
            let notes = self.constant_bytes(self.range(segment).start)?;
            let mut notes = notes.get(..segment.p_memsz as usize)?;
            let padded = |n: usize| n.next_multiple_of(segment.p_align.max(4) as usize);
            loop {
                let field =
                    |at: usize| Some(u32::from_ne_bytes(*notes.get(at..)?.first_chunk()?) as usize);
                let (start, length) = (padded(12 + field(0)?), field(4)?);
                if field(8)? == NT_GNU_BUILD_ID && notes.get(12..16)? == b"GNU\0" {
                    return notes.get(start..start + length);
                }
                notes = notes.get(padded(start + length)..)?;
            }
        })
    }
}

/// Visits the modules, the executable first. None is unloaded, and no other visit runs, meanwhile.
pub(super) fn visit(mut visitor: impl FnMut(Loaded<'_>) -> ControlFlow<()>) {
    type Visitor<'a> = &'a mut dyn FnMut(Loaded<'_>) -> ControlFlow<()>;
    unsafe extern "C" fn each(info: *mut dl_phdr_info, _: usize, visitor: *mut c_void) -> c_int {
        // SAFETY: the loader passes a live description, and the pointer given to it below.
        let (info, visitor) = unsafe { (&*info, &mut *visitor.cast::<Visitor<'_>>()) };
        visitor(Loaded { info }).is_break().into()
    }
    let mut visitor: Visitor<'_> = &mut visitor;
    // SAFETY: the visitor outlives the call.
    holding_off_forks(|| unsafe { libc::dl_iterate_phdr(Some(each), (&raw mut visitor).cast()) });
}

pub(super) fn auxiliary(key: libc::c_ulong) -> u64 {
    // SAFETY: `getauxval` takes any key.
    unsafe { libc::getauxval(key) }
}

#[derive(Default)]
struct Known {
    version: Version,
    /// Counts refreshes.
    edition: u64,
    atlas: Atlas,
    /// Those of loaded modules, by their first mapping.
    tables: Vec<(Arc<Mapping>, Tables)>,
}

static KNOWN: Mutex<Option<Known>> = Mutex::new(None);

pub fn atlas() -> Atlas {
    lock(&KNOWN)
        .as_ref()
        .map(|it| it.atlas.clone())
        .unwrap_or_default()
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

/// Catches up with the libraries that were loaded or unloaded since the last call.
pub fn follow_loader() {
    if let Some(code) = refresh() {
        super::unwind::publish(code);
    }
    super::hooks::patch_new_modules();
}

/// Reads the loader's list if it has changed, and returns what the unwinder needs of it.
fn refresh() -> Option<Code> {
    // Ours is only ever taken inside the loader's lock, or alone.
    let mut code = None;
    visit(|first| {
        let mut known = lock(&KNOWN);
        if known
            .as_ref()
            .is_none_or(|it| it.version != first.version())
        {
            code = Some(known.get_or_insert_default().read(first.version()));
        }
        ControlFlow::Break(())
    });
    code
}

impl Known {
    fn read(&mut self, version: Version) -> Code {
        let (mut mappings, mut tables, mut roots) = (Vec::new(), Vec::new(), Vec::new());
        // What is listed up to the loader itself was there at the start, and is never unloaded.
        let mut permanent = true;
        let loader = auxiliary(libc::AT_BASE);
        visit(|module| {
            let first = mappings.len();
            mappings.extend(mappings_of(module, first == 0));
            if let Some(mapping) = mappings.get(first) {
                let known = self.tables.iter().find(|it| *it.0 == *mapping);
                let found = known
                    .map(|it| it.1.clone())
                    .or_else(|| Tables::of(module, permanent));
                tables.extend(found.map(|it| (first, it)));
                let holds = |address| module.segment_at(address).is_some();
                let name = mapping.path.file_name().unwrap_or_default().as_bytes();
                if loader == 0 || holds(loader) || name.starts_with(b"libc.so") {
                    roots.push(mapping.range.clone());
                }
                permanent &= loader != 0 && !holds(loader);
            }
            ControlFlow::Continue(())
        });
        self.version = version;
        self.edition += 1;
        self.atlas.replace_loaded(mappings);
        let loaded = &self.atlas.loaded;
        self.tables = tables
            .into_iter()
            .map(|(at, it)| (loaded[at].clone(), it))
            .collect();
        let entry = auxiliary(libc::AT_ENTRY);
        roots.push(entry..entry + 64);
        let ranges = loaded.iter().map(|it| it.range.clone()).collect();
        let tables = self.tables.iter().map(|it| it.1.clone());
        Code::new(tables, ranges, roots, self.atlas.era, self.edition)
    }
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

/// The name of the library that this code is in, or `None` if it is in the executable.
fn own_library() -> Option<std::ffi::CString> {
    let (mut name, mut executable) = (None, true);
    visit(|module| {
        if module.segment_at(own_library as *const () as u64).is_none() {
            executable = false;
            return ControlFlow::Continue(());
        }
        name = std::ffi::CString::new(module.name().as_bytes()).ok();
        ControlFlow::Break(())
    });
    name.filter(|_| !executable)
}

/// Whether `address` is in the module that this code is in.
pub(super) fn is_beside_us(address: u64) -> bool {
    let mut is_beside = false;
    visit(|module| {
        let holds = |address| module.segment_at(address).is_some();
        is_beside |= holds(address) && holds(is_beside_us as *const () as u64);
        ControlFlow::Continue(())
    });
    is_beside
}

pub(super) fn we_are_in_a_library() -> bool {
    own_library().is_some()
}

/// Hooks, handlers and destructors point into this code, so it must outlive any `dlclose`.
pub(super) fn stay_loaded() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        if let Some(name) = own_library() {
            let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
            // SAFETY: the name is a C string, and the library is loaded, so none of its code runs.
            unsafe { libc::dlopen(name.as_ptr(), flags) };
        }
    });
}
