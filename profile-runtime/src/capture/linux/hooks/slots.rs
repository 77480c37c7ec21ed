//! Finds and rewrites a module's import slots.

use std::ffi::CStr;
use std::slice;
use std::sync::atomic::{AtomicUsize, Ordering::*};

use super::Hook;
use crate::capture::arch::IMPORT_RELOCATIONS;
use crate::capture::modules::{Loaded, auxiliary};
use crate::capture::os::page_size;

const DT_PLTRELSZ: u64 = 2;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_JMPREL: u64 = 23;
/// How many relocations at the start of `DT_RELA` name no symbol.
const DT_RELACOUNT: u64 = 0x6fff_fff9;

#[repr(C)]
struct Relocation {
    offset: u64,
    info: u64,
    addend: i64,
}

/// Points the module's imports at `hooks`. The loader must have finished loading it.
pub fn redirect(module: Loaded<'_>, hooks: &[Hook]) -> Option<()> {
    // The loader's own calls happen at moments when none of our code may run.
    if module.segment_at(auxiliary(libc::AT_BASE)).is_some() {
        return None;
    }
    let dynamic = module.range(module.segments(libc::PT_DYNAMIC).next()?);
    let entries = (dynamic.end - dynamic.start) as usize / 16;
    // SAFETY: the dynamic segment is an array of tag and value, and is not written once loaded.
    let entries = unsafe { slice::from_raw_parts(dynamic.start as *const [u64; 2], entries) };
    let value = |tag| {
        entries
            .iter()
            .take_while(|it| it[0] != 0)
            .find(|it| it[0] == tag)
            .map(|it| it[1])
    };
    // Some loaders add the bias to these, and some don't.
    let address = |tag| {
        let candidates = [value(tag)?, value(tag)?.wrapping_add(module.bias())];
        candidates
            .into_iter()
            .find(|&it| module.segment_at(it).is_some())
    };
    let table = |tag, size| match (address(tag), value(size)) {
        // SAFETY: the loader has read this same table of relocations.
        (Some(start), Some(size)) => unsafe {
            slice::from_raw_parts(
                start as *const Relocation,
                size as usize / size_of::<Relocation>(),
            )
        },
        _ => &[],
    };
    let (symbols, names) = (
        address(DT_SYMTAB)?,
        module.constant_bytes(address(DT_STRTAB)?)?,
    );
    let eager = table(DT_RELA, DT_RELASZ)
        .iter()
        .skip(value(DT_RELACOUNT).unwrap_or(0) as usize);

    for relocation in eager.chain(table(DT_JMPREL, DT_PLTRELSZ)) {
        if !IMPORT_RELOCATIONS.contains(&(relocation.info as u32)) {
            continue;
        }
        // SAFETY: the relocation names an entry of this table, which the loader has read too.
        let symbol =
            unsafe { &*(symbols as *const libc::Elf64_Sym).add((relocation.info >> 32) as usize) };
        let name = CStr::from_bytes_until_nul(names.get(symbol.st_name as usize..)?).ok()?;
        // An executable at a fixed address may export its own stub as the function. The hook then
        // calls that stub, which must not lead back to the hook.
        let stub_is_exported = symbol.st_shndx == 0 && symbol.st_value != 0;
        if let Some(hook) = hooks.iter().find(|it| it.name == name && !stub_is_exported) {
            rewrite(module, module.bias().wrapping_add(relocation.offset), hook);
        }
    }
    Some(())
}

fn rewrite(module: Loaded<'_>, address: u64, hook: &Hook) {
    if module
        .segment_at(address)
        .is_none_or(|it| it.p_flags & libc::PF_W == 0)
    {
        return;
    }
    // SAFETY: the slot is an aligned word of the module, which others only read or write whole.
    let slot = unsafe { AtomicUsize::from_ptr(address as *mut usize) };
    // A slot that leads anywhere else was bound to another version of the function, or has been
    // redirected by somebody else. One that leads into its own module has yet to be bound.
    let target = slot.load(Relaxed);
    let is_unbound = target != hook.ours && module.segment_at(target as u64).is_some();
    if target != hook.real.load(Relaxed) && !is_unbound {
        return;
    }
    let page_size = page_size();
    let page_of = |address: u64| address - address % page_size;
    let read_only = module
        .segments(libc::PT_GNU_RELRO)
        .map(|it| module.range(it));
    let protected = { read_only }.any(|it| (page_of(it.start)..page_of(it.end)).contains(&address));
    // SAFETY: the page stays readable throughout, and ends as the loader left it.
    let protect = |access| unsafe { libc::mprotect(page_of(address) as *mut _, 1, access) == 0 };
    if !protected {
        slot.store(hook.ours, Release);
    } else if protect(libc::PROT_READ | libc::PROT_WRITE) {
        slot.store(hook.ours, Release);
        protect(libc::PROT_READ);
    }
}
