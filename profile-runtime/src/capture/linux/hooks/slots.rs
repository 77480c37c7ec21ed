//! Finds and rewrites a module's import slots.

use std::ffi::CStr;
use std::slice;
use std::sync::atomic::{AtomicUsize, Ordering::*};

use super::Hook;
use crate::sys::arch::IMPORT_RELOCATIONS;
use crate::sys::loader::{Loaded, auxiliary};
use crate::sys::os::page_size;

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

/// The slot of one of a module's imports that a hook is for.
struct Import<'a> {
    hook: &'a Hook,
    slot: &'a AtomicUsize,
    /// The module has a function of this name too, which is not the one that the hook calls.
    has_its_own: bool,
}

/// Where a slot leads.
#[derive(PartialEq)]
enum Binding {
    /// Nowhere yet: the loader lists a library before it has filled in its slots.
    Unloaded,
    /// To the stub that binds it at its first call.
    Lazy,
    Real,
    Hook,
    /// To another version of the function, another allocator, or somebody else's hook.
    Elsewhere,
}

impl Import<'_> {
    fn binding(&self, module: Loaded<'_>) -> Binding {
        let holds = |address| module.segment_at(address).is_some();
        match self.slot.load(Relaxed) {
            target if target == self.hook.ours => Binding::Hook,
            target if target == self.hook.real.load(Relaxed) => Binding::Real,
            target if holds(target as u64) && self.has_its_own => Binding::Elsewhere,
            target if holds(target as u64) => Binding::Lazy,
            target if target == 0 || holds(module.bias().wrapping_add(target as u64)) => {
                Binding::Unloaded
            }
            _ => Binding::Elsewhere,
        }
    }
}

/// Points the module's imports at `hooks`. False if the loader has yet to finish with it.
pub fn redirect(module: Loaded<'_>, hooks: &[Hook]) -> bool {
    let imports = imports(module, hooks).unwrap_or_default();
    let has = |binding| imports.iter().any(|it| it.binding(module) == binding);
    if has(Binding::Unloaded) {
        return false;
    }
    // Its lazy slots may then bind elsewhere too, and a `free` must match its `malloc`.
    let binds_elsewhere = has(Binding::Elsewhere);
    imports.iter().all(|import| match import.binding(module) {
        Binding::Real => rewrite(module, import),
        Binding::Lazy if !binds_elsewhere => rewrite(module, import),
        _ => true,
    })
}

fn imports<'a>(module: Loaded<'a>, hooks: &'a [Hook]) -> Option<Vec<Import<'a>>> {
    // The loader's own calls happen at moments when none of our code may run.
    if module.segment_at(auxiliary(libc::AT_BASE)).is_some() {
        return None;
    }
    let dynamic = module.range(module.segments(libc::PT_DYNAMIC).next()?);
    let entries = (dynamic.end - dynamic.start) as usize / 16;
    // SAFETY: the dynamic segment is an array of tag and value, in whole aligned words.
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
        // SAFETY: this is the table of relocations that the loader reads.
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

    let mut imports = Vec::new();
    for relocation in eager.chain(table(DT_JMPREL, DT_PLTRELSZ)) {
        if !IMPORT_RELOCATIONS.contains(&(relocation.info as u32)) {
            continue;
        }
        // SAFETY: the relocation names an entry of this table, which the loader reads too.
        let symbol =
            unsafe { &*(symbols as *const libc::Elf64_Sym).add((relocation.info >> 32) as usize) };
        let name = CStr::from_bytes_until_nul(names.get(symbol.st_name as usize..)?).ok()?;
        // An executable at a fixed address may export its own stub as the function. The hook then
        // calls that stub, which must not lead back to the hook.
        let stub_is_exported = symbol.st_shndx == 0 && symbol.st_value != 0;
        let place = module.bias().wrapping_add(relocation.offset);
        if let Some(hook) = hooks.iter().find(|it| it.name == name && !stub_is_exported)
            && module
                .segment_at(place)
                .is_some_and(|it| it.p_flags & libc::PF_W != 0)
        {
            let own = module.bias().wrapping_add(symbol.st_value) as usize;
            imports.push(Import {
                hook,
                // SAFETY: it is an aligned word of the module, which others only read or write whole.
                slot: unsafe { AtomicUsize::from_ptr(place as *mut usize) },
                has_its_own: symbol.st_shndx != 0 && own != hook.real.load(Relaxed),
            });
        }
    }
    Some(imports)
}

/// False if the slot is in a page that the loader has yet to protect, and may still write to.
fn rewrite(module: Loaded<'_>, &Import { hook, slot, .. }: &Import<'_>) -> bool {
    let address = slot.as_ptr() as u64;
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
    } else if is_writable(slot) {
        return false;
    } else if protect(libc::PROT_READ | libc::PROT_WRITE) {
        slot.store(hook.ours, Release);
        protect(libc::PROT_READ);
    }
    true
}

/// Has the kernel add 0 to the word, which it refuses if it may not write there.
fn is_writable(word: &AtomicUsize) -> bool {
    const ADD_ZERO: usize = 1 << 28;
    let (operation, word) = (
        libc::FUTEX_WAKE_OP | libc::FUTEX_PRIVATE_FLAG,
        word.as_ptr(),
    );
    // SAFETY: the word keeps its value, and no thread waits on it.
    unsafe {
        libc::syscall(
            libc::SYS_futex,
            word,
            operation,
            0usize,
            0usize,
            word,
            ADD_ZERO,
        ) >= 0
    }
}
