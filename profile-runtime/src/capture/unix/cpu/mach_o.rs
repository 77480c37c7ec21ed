//! Finds the unwind tables in a Mach-O module's `__TEXT` segment, which begins with its header.

use std::ops::Range;

use framehop::ExplicitModuleSectionInfo;

const MAGIC: u32 = 0xfeed_facf;
const LC_SEGMENT_64: u32 = 0x19;
/// The sizes of `mach_header_64`, `segment_command_64` and `section_64`.
const HEADER: usize = 32;
const SEGMENT: usize = 72;
const SECTION: usize = 80;

pub fn sections(text: &[u8]) -> Option<ExplicitModuleSectionInfo<&[u8]>> {
    let command = text_command(text)?;
    let segment = range_at(command, 24)?;
    let range = |name| {
        let mut sections = command.get(SEGMENT..)?.chunks_exact(SECTION);
        range_at(sections.find(|it| is_named(it, name))?, 32)
    };
    let bytes = |name| {
        let Range { start, end } = range(name)?;
        text.get(start.checked_sub(segment.start)? as usize..(end - segment.start) as usize)
    };
    Some(ExplicitModuleSectionInfo {
        base_svma: segment.start,
        text_svma: range("__text"),
        stubs_svma: range("__stubs"),
        stub_helper_svma: range("__stub_helper"),
        unwind_info: bytes("__unwind_info"),
        eh_frame_svma: range("__eh_frame"),
        eh_frame: bytes("__eh_frame"),
        text_segment: Some(text),
        text_segment_svma: Some(segment),
        ..ExplicitModuleSectionInfo::default()
    })
}

/// The load command of `__TEXT`.
fn text_command(text: &[u8]) -> Option<&[u8]> {
    let word = |bytes: &[u8], at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    let mut rest = text
        .get(HEADER..)
        .filter(|_| word(text, 0) == Some(MAGIC))?;
    for _ in 0..word(text, 16)? {
        let (command, next) = rest.split_at_checked(word(rest, 4)? as usize)?;
        if word(command, 0)? == LC_SEGMENT_64 && is_named(command.get(8..)?, "__TEXT") {
            return Some(command);
        }
        rest = next;
    }
    None
}

/// Names are padded with zeros.
fn is_named(field: &[u8], name: &str) -> bool {
    field
        .strip_prefix(name.as_bytes())
        .is_some_and(|it| it.first() == Some(&0))
}

/// From an address and the size after it.
fn range_at(bytes: &[u8], at: usize) -> Option<Range<u64>> {
    let number = |at: usize| Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    Some(number(at)?..number(at)?.checked_add(number(at + 8)?)?)
}

#[cfg(test)]
mod tests {
    use framehop::aarch64::{CacheAarch64, UnwindRegsAarch64, UnwinderAarch64};
    use framehop::{FrameAddress, Module, Unwinder};

    /// A frame pointer would lead past the caller, whose address is only in the link register.
    #[test]
    #[ignore = "needs the files that `.ci/check-targets formats` links"]
    fn a_leaf_without_a_frame_returns_to_the_link_register() {
        let folder = std::path::PathBuf::from(std::env::var_os("FOREIGN_FILES").unwrap());
        let file = std::fs::read(folder.join("legacy.dylib")).unwrap();
        let symbols = std::fs::read_to_string(folder.join("legacy.dylib.symbols")).unwrap();
        let address = |name| {
            let line = symbols.lines().find(|it| it.contains(name)).unwrap();
            u64::from_str_radix(line.split(' ').next().unwrap(), 16).unwrap()
        };
        let mut unwinder = UnwinderAarch64::<&[u8]>::new();
        let sections = super::sections(&file).unwrap();
        unwinder.add_module(Module::new(
            String::new(),
            0..file.len() as u64,
            0,
            sections,
        ));

        let (link, in_frame_record) = (address("6caller") + 16, 0x4444);
        let mut registers = UnwindRegsAarch64::new(link, 0x1000, 0x1000);
        let (mut cache, mut read) = (CacheAarch64::new(), |at| {
            Ok(if at == 0x1008 {
                in_frame_record
            } else {
                0x2000
            })
        });
        let mut step = |from| unwinder.unwind_frame(from, &mut registers, &mut cache, &mut read);
        assert_eq!(
            step(FrameAddress::from_instruction_pointer(address("4leaf") + 4)),
            Ok(Some(link))
        );
        assert_eq!(
            step(FrameAddress::from_return_address(link).unwrap()),
            Ok(Some(in_frame_record))
        );
    }
}
