//! Names PLT stubs, which have no symbols, after the import whose GOT slot they jump through.

use elf::abi;

use crate::Frame;
use crate::module::Module;
use crate::table::Table;

/// `memcpy@plt`, if the address is in that stub.
pub(crate) fn stub(module: &Module<'_>, address: u64) -> Option<Frame> {
    let (name, section) = module.code_at(address)?;
    if !matches!(*name, ".plt" | ".plt.got" | ".plt.sec" | ".iplt") {
        return None;
    }
    let code = module.contents(name)?;
    let at = address.wrapping_sub(section.sh_addr) as usize;
    let slot = match module.elf.ehdr.e_machine {
        abi::EM_X86_64 => x86_64_slot(&code, section.sh_addr, at, section.sh_entsize),
        abi::EM_AARCH64 => aarch64_slot(&code, section.sh_addr, at),
        _ => None,
    };
    let name = match slot.and_then(|slot| import(module, slot)) {
        Some(import) => format!("{}@plt", Frame::from_symbol(import).name),
        None => "[plt]".into(),
    };
    Some(Frame::named(name))
}

/// A stub is `jmp *slot(%rip)`, perhaps after `endbr64` and a `bnd` prefix.
fn x86_64_slot(code: &[u8], base: u64, at: usize, stub_size: u64) -> Option<u64> {
    let stub = code.get(at - at % if stub_size == 8 { 8 } else { 16 }..)?;
    let stub = stub.strip_prefix(&[0xf3, 0x0f, 0x1e, 0xfa]).unwrap_or(stub);
    let stub = stub.strip_prefix(&[0xf2]).unwrap_or(stub);
    let (distance, rest) = stub.strip_prefix(&[0xff, 0x25])?.split_first_chunk()?;
    let next = base.wrapping_add((code.len() - rest.len()) as u64);
    Some(next.wrapping_add_signed(i32::from_le_bytes(*distance).into()))
}

/// A stub is `adrp x16, page; ldr x17, [x16, offset]`, and two to four more instructions.
fn aarch64_slot(code: &[u8], base: u64, at: usize) -> Option<u64> {
    let word = |index: usize| Some(u32::from_le_bytes(*code.get(index * 4..)?.first_chunk()?));
    let is_adrp = |index: &usize| word(*index).is_some_and(|it| it & 0x9f00_001f == 0x9000_0010);
    let start = (0..=at / 4).rev().take(6).find(is_adrp)?;
    let adrp = word(start)?;
    let ldr = word(start + 1).filter(|it| it & 0xffc0_03ff == 0xf940_0211)?;
    let pages = ((adrp << 8) as i32 >> 13 << 2) | (adrp >> 29 & 3) as i32;
    let page =
        (base.wrapping_add(start as u64 * 4) & !0xfff).wrapping_add_signed(i64::from(pages) << 12);
    Some(page.wrapping_add(u64::from(ldr >> 10 & 0xfff) * 8))
}

fn import<'a>(module: &Module<'a>, slot: u64) -> Option<&'a str> {
    let relocation = [".rela.plt", ".rela.dyn"].iter().find_map(|name| {
        let mut relocations = module
            .elf
            .section_data_as_relas(module.section(name)?)
            .ok()?;
        relocations.find(|relocation| relocation.r_offset == slot)
    })?;
    let exports = Table::exports(module);
    match relocation.r_sym {
        // The module's own indirect function, such as libc's `strlen`: the addend is its resolver.
        0 => Some(exports.functions(module, &[relocation.r_addend as u64])[0]?.name),
        index => exports.name_at(index),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_x86_64_stub_may_start_with_a_landing_pad() {
        let mut code = [0x90; 32];
        code[16..27].copy_from_slice(&[0xf3, 0x0f, 0x1e, 0xfa, 0xf2, 0xff, 0x25, 0, 0x20, 0, 0]);
        assert_eq!(x86_64_slot(&code, 0x1000, 20, 16), Some(0x301b));
        assert_eq!(x86_64_slot(&code, 0x1000, 4, 16), None);
    }

    #[test]
    fn each_instruction_of_an_aarch64_stub_leads_to_its_slot() {
        // adrp x16, +0x11000; ldr x17, [x16, #24]; add x16, x16, #24; br x17
        let code = [0xb000_0090u32, 0xf940_0e11, 0x9100_6210, 0xd61f_0220].map(u32::to_le_bytes);
        for at in [0, 4, 8, 12] {
            assert_eq!(aarch64_slot(code.as_flattened(), 0x5f0, at), Some(0x11018));
        }
    }
}
