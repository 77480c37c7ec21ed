//! The parts of an ELF file that symbolizing needs. A damaged part counts as absent.

use std::borrow::Cow;
use std::io::Read;

use elf::endian::LittleEndian;
use elf::note::Note;
use elf::section::SectionHeader;
use elf::segment::ProgramHeader;
use elf::{ElfBytes, abi};
use gimli::SectionId;

use crate::Error;

pub(crate) struct Module<'a> {
    pub(crate) elf: ElfBytes<'a, LittleEndian>,
    sections: Vec<(&'a str, SectionHeader)>,
    segments: Vec<ProgramHeader>,
}

impl<'a> Module<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let elf = ElfBytes::minimal_parse(bytes).map_err(|_| Error::Malformed)?;
        let mut sections = Vec::new();
        if let Ok((Some(headers), Some(names))) = elf.section_headers_with_strtab() {
            for header in headers {
                sections.push((names.get(header.sh_name as usize).unwrap_or(""), header));
            }
        }
        let segments = elf.segments().into_iter().flatten().collect();
        Ok(Module {
            elf,
            sections,
            segments,
        })
    }

    pub(crate) fn build_id(&self) -> String {
        let segments = self.segments.iter();
        let in_segments = segments.filter_map(|it| self.elf.segment_data_as_notes(it).ok());
        // A debug file's program headers may no longer lead to its notes.
        let section = self.section(".note.gnu.build-id");
        let in_section = section.and_then(|it| self.elf.section_data_as_notes(it).ok());
        for note in in_section.into_iter().chain(in_segments).flatten() {
            if let Note::GnuBuildId(id) = note {
                return id.0.iter().map(|byte| format!("{byte:02x}")).collect();
            }
        }
        String::new()
    }

    /// The addresses, as the linker assigned them, that file offsets are loaded at.
    pub(crate) fn addresses(&self, offsets: &[u64]) -> Vec<Option<u64>> {
        let mut loads = self.segments.clone();
        loads.retain(|segment| segment.p_type == abi::PT_LOAD);
        let lacks_code =
            |it: &ProgramHeader| it.p_flags & abi::PF_X != 0 && it.p_filesz < it.p_memsz;
        if loads.iter().any(lacks_code) {
            restore_layout(&mut loads);
        }
        let address = |offset: &u64| {
            loads.iter().find_map(|load| {
                let within = offset
                    .checked_sub(load.p_offset)
                    .filter(|&it| it < load.p_filesz)?;
                // DWARF is asked about the range `address..address + 1`.
                load.p_vaddr.checked_add(within).filter(|&it| it < u64::MAX)
            })
        };
        offsets.iter().map(address).collect()
    }

    pub(crate) fn section(&self, name: &str) -> Option<&SectionHeader> {
        let (_, header) = self.sections.iter().find(|(it, _)| *it == name)?;
        Some(header)
    }

    /// The section of code that holds an address, and its name.
    pub(crate) fn code_at(&self, address: u64) -> Option<&(&'a str, SectionHeader)> {
        self.sections.iter().find(|(_, it)| {
            it.sh_flags & u64::from(abi::SHF_EXECINSTR) != 0
                && address.wrapping_sub(it.sh_addr) < it.sh_size
        })
    }

    /// A section's contents, decompressed if need be.
    pub(crate) fn contents(&self, name: &str) -> Option<Cow<'a, [u8]>> {
        match self.elf.section_data(self.section(name)?).ok()? {
            (bytes, None) => Some(Cow::Borrowed(bytes)),
            (bytes, Some(header)) => {
                decompress(header.ch_type, bytes, header.ch_size).map(Cow::Owned)
            }
        }
    }

    /// The DWARF section `id`, which this file calls `name`. Empty if symbolizing has no use for it.
    pub(crate) fn dwarf_section(&self, id: SectionId, name: Option<&str>) -> Cow<'a, [u8]> {
        use SectionId::*;
        let is_needed = matches!(
            id,
            DebugAbbrev
                | DebugAddr
                | DebugAranges
                | DebugCuIndex
                | DebugInfo
                | DebugLineStr
                | DebugRanges
                | DebugRngLists
                | DebugStr
                | DebugStrOffsets
        );
        // A package's index is checked against all that it lists, and packages aren't compressed.
        let is_split = name.is_some_and(|it| it.ends_with(".dwo"));
        let name = name.filter(|_| is_needed || is_split);
        name.and_then(|it| self.contents(it)).unwrap_or_default()
    }
}

/// At most `size` bytes.
fn decompress(method: u32, mut bytes: &[u8], size: u64) -> Option<Vec<u8>> {
    match method {
        abi::ELFCOMPRESS_ZLIB => {
            miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(bytes, size as usize).ok()
        }
        abi::ELFCOMPRESS_ZSTD => {
            let mut plain = Vec::new();
            // Linkers that compress in parallel write many frames.
            while (plain.len() as u64) < size {
                let frame = ruzstd::decoding::StreamingDecoder::new(&mut bytes).ok()?;
                frame
                    .take(size - plain.len() as u64)
                    .read_to_end(&mut plain)
                    .ok()?;
            }
            Some(plain)
        }
        _ => None,
    }
}

/// A debug file keeps the addresses of its module's segments, but not their file offsets. Linkers
/// put each segment at the first free offset that agrees with its address modulo its alignment.
fn restore_layout(loads: &mut [ProgramHeader]) {
    let mut free = 0u64;
    for load in loads {
        let padding = load.p_vaddr.wrapping_sub(free) % load.p_align.max(1);
        load.p_offset = free.saturating_add(padding);
        load.p_filesz = load.p_memsz;
        free = load.p_offset.saturating_add(load.p_memsz);
    }
}
