//! The dynamic loader's list of the executable and libraries.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::{ControlFlow, Range};
use std::os::unix::ffi::OsStrExt;
use std::slice;
use std::sync::Once;

use libc::{Elf64_Phdr as Segment, dl_phdr_info};

use crate::sys::fork::holding_off_forks;

/// A module while the loader's lock keeps it in memory.
#[derive(Clone, Copy)]
pub struct Loaded<'a> {
    info: &'a dl_phdr_info,
}

/// Changes whenever a module is loaded or unloaded.
pub type Version = (u64, u64);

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

    pub fn name(self) -> &'a OsStr {
        let name = self.info.dlpi_name;
        // SAFETY: a name that the loader gives is a C string that lives as long as the module.
        let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) });
        OsStr::from_bytes(name.unwrap_or_default().to_bytes())
    }

    pub fn build_id(self) -> Option<&'a [u8]> {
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
pub fn visit(mut visitor: impl FnMut(Loaded<'_>) -> ControlFlow<()>) {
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

pub fn auxiliary(key: libc::c_ulong) -> u64 {
    // SAFETY: `getauxval` takes any key.
    unsafe { libc::getauxval(key) }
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

/// The code of the module that this code is in.
pub fn own_range() -> Range<u64> {
    let mut range = 0..0;
    visit(|module| {
        if let Some(segment) = module.segment_at(own_range as *const () as u64) {
            range = module.range(segment);
        }
        ControlFlow::Continue(())
    });
    range
}

pub fn we_are_in_a_library() -> bool {
    own_library().is_some()
}

/// Hooks, handlers and destructors point into this code, so it must outlive any `dlclose`.
pub fn stay_loaded() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        if let Some(name) = own_library() {
            let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
            // SAFETY: the name is a C string, and the library is loaded, so none of its code runs.
            unsafe { libc::dlopen(name.as_ptr(), flags) };
        }
    });
}
