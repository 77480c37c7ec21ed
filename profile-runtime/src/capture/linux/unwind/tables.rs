//! One module's unwind tables and code. Looking at them never allocates.

use std::borrow::Cow;
use std::ops::Range;

use gimli::{BaseAddresses, EhFrame, EhFrameHdr, EndianSlice, LittleEndian, UnwindSection};

use crate::sys::arch::{self, Call, instructions};
use crate::sys::loader::Loaded;

pub type Reader<'a> = EndianSlice<'a, LittleEndian>;
/// What the tables say of one function.
pub type Entry<'a> = gimli::FrameDescriptionEntry<Reader<'a>>;

pub struct Tables {
    /// The addresses at which the module is loaded.
    pub range: Range<u64>,
    pub bases: BaseAddresses,
    /// `.eh_frame_hdr` and `.eh_frame`: copies, if the module could be unloaded during an unwind.
    index: Cow<'static, [u8]>,
    entries: Cow<'static, [u8]>,
    /// The executable segments of a module that is never unloaded.
    code: Vec<&'static [u8]>,
    /// Where such a module has the addresses that its code calls through.
    slots: Range<u64>,
}

impl Tables {
    /// `permanent` says that the module is never unloaded.
    pub fn of(module: Loaded<'_>, permanent: bool) -> Option<Self> {
        let index = module.range(module.segments(libc::PT_GNU_EH_FRAME).next()?);
        let index_bytes = module.constant_bytes(index.start)?;
        let index_bytes = index_bytes.get(..(index.end - index.start) as usize)?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(index.start);
        let header = EhFrameHdr::new(index_bytes, LittleEndian).parse(&bases, 8);
        let entries = header.ok()?.eh_frame_ptr().direct().ok()?;

        let in_place = |bytes: &[u8]| {
            // SAFETY: a permanent module stays mapped for the life of the process.
            permanent.then(|| unsafe { &*std::ptr::from_ref(bytes) })
        };
        let keep = |bytes| in_place(bytes).map_or_else(|| bytes.to_vec().into(), Cow::Borrowed);
        let loaded = || module.segments(libc::PT_LOAD);
        let code = loaded().filter(|it| it.p_flags & libc::PF_X != 0);
        let slots = module.segments(libc::PT_GNU_RELRO).find_map(|it| {
            let slots = module.range(it);
            let readable = module.constant_bytes(slots.start)?.len() as u64;
            permanent.then(|| slots.start..slots.end.min(slots.start + readable))
        });
        Some(Self {
            range: module.range(loaded().next()?).start..module.range(loaded().last()?).end,
            bases: bases.set_eh_frame(entries),
            index: keep(index_bytes),
            entries: keep(module.constant_bytes(entries)?),
            code: code
                .filter_map(|it| in_place(module.constant_bytes(module.range(it).start)?))
                .collect(),
            slots: slots.unwrap_or_default(),
        })
    }

    pub fn section(&self) -> EhFrame<Reader<'_>> {
        let mut section = EhFrame::new(&self.entries, LittleEndian);
        if cfg!(target_arch = "aarch64") {
            section.set_vendor(gimli::Vendor::AArch64);
        }
        section
    }

    /// The entry of the function that holds `address`.
    pub fn entry(&self, address: u64) -> Option<Entry<'_>> {
        self.nearest_entry(address)
            .filter(|it| it.contains(address))
    }

    /// Whether the tables describe no code from `start` to `end`.
    pub fn is_undescribed(&self, start: u64, end: u64) -> bool {
        let nearest = self.nearest_entry(end);
        start <= end
            && nearest.is_none_or(|it| it.end_address() <= start || it.initial_address() > end)
    }

    /// The last entry that starts at or before `address`, or else the first of all.
    fn nearest_entry(&self, address: u64) -> Option<Entry<'_>> {
        let header = EhFrameHdr::new(&self.index, LittleEndian);
        let header = header.parse(&self.bases, 8).ok()?;
        let table = header.table()?;
        let found = table.lookup(address, &self.bases).ok()?;
        let offset = found
            .direct()
            .ok()?
            .checked_sub(self.bases.eh_frame.section?)?;
        let offset = gimli::EhFrameOffset(offset as usize);
        let entry = self
            .section()
            .fde_from_offset(&self.bases, offset, EhFrame::cie_from_offset);
        entry.ok()
    }

    /// The code before `address` and the code from there on, where it can be read.
    pub fn code_around(&self, address: u64) -> Option<(&[u8], &[u8])> {
        let mut segments = self.code.iter();
        segments
            .find_map(|it| it.split_at_checked((address as usize).checked_sub(it.as_ptr().addr())?))
    }

    /// The function of this module that the call before `return_address` always calls.
    pub fn callee(&self, return_address: u64) -> Option<u64> {
        let (before, _) = self.code_around(return_address)?;
        let callee = match instructions::call_before(before, return_address)? {
            Call::Direct(callee) => callee,
            Call::Through(slot) if slot.is_multiple_of(8) && self.slots.contains(&slot) => {
                // SAFETY: the word is in a readable segment of a module that is never unloaded.
                unsafe { arch::load(slot) }
            }
            Call::Through(_) => return None,
        };
        let (_, code) = self.code_around(callee)?;
        (!instructions::is_stub(code)).then_some(callee)
    }
}
