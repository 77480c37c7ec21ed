//! Redirects an import of the module that holds this code, and with it Rust's std.

use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use windows_sys::Win32::System::Diagnostics::Debug::{
    IMAGE_DATA_DIRECTORY, IMAGE_DIRECTORY_ENTRY_IAT,
};
use windows_sys::Win32::System::Memory::{
    MEMORY_BASIC_INFORMATION, PAGE_READONLY, PAGE_READWRITE, PAGE_WRITECOPY, VirtualProtect,
    VirtualQuery,
};

/// Where an image says at which offset its PE headers are.
const HEADERS_AT: usize = 0x3c;
/// The offset of the data directories in the PE headers of a 64-bit image.
const DIRECTORIES: usize = 0x88;

unsafe extern "C" {
    /// The linker's name for the module's first byte.
    static __ImageBase: u8;
}

/// Has the module's calls of the imported function at `real` go to `ours`.
///
/// # Safety
/// `ours` can stand in for `real`, and stays loaded.
pub unsafe fn redirect(real: usize, ours: usize) {
    let base = (&raw const __ImageBase).expose_provenance();
    // SAFETY: the loader has checked these headers, and keeps them mapped.
    let table = unsafe {
        let headers = base + *((base + HEADERS_AT) as *const u32) as usize;
        let directories = (headers + DIRECTORIES) as *const IMAGE_DATA_DIRECTORY;
        *directories.add(IMAGE_DIRECTORY_ENTRY_IAT.into())
    };
    let start = (base + table.VirtualAddress as usize) as *const AtomicUsize;
    if start.is_aligned() {
        // SAFETY: the table of import addresses is a part of the image, and holds only words.
        let slots = unsafe { std::slice::from_raw_parts(start, table.Size as usize / 8) };
        let wanted = slots.iter().filter(|it| it.load(SeqCst) == real);
        wanted.for_each(|slot| write(slot, ours));
    }
}

/// Leaves alone a slot that shares its page with code, which other threads may be running.
fn write(slot: &AtomicUsize, value: usize) {
    let (address, mut before) = (slot.as_ptr().cast::<c_void>(), 0);
    let mut region = MEMORY_BASIC_INFORMATION::default();
    // SAFETY: the pointers are to live values, and the page stays readable throughout.
    unsafe {
        if VirtualQuery(address, &mut region, size_of_val(&region)) != 0
            && [PAGE_READONLY, PAGE_READWRITE, PAGE_WRITECOPY].contains(&region.Protect)
            && VirtualProtect(address, 8, PAGE_READWRITE, &mut before) != 0
        {
            slot.store(value, SeqCst);
            VirtualProtect(address, 8, before, &mut before);
        }
    }
}
