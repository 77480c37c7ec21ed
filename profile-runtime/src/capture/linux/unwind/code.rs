//! The unwind tables of all loaded code.

use std::ops::{Deref, Range};
use std::sync::Arc;

use framehop::{ExplicitModuleSectionInfo, MustNotAllocateDuringUnwind, Unwinder, UnwinderNative};

use crate::sys::loader::Loaded;

#[derive(Clone)]
pub enum Bytes {
    InPlace(&'static [u8]),
    /// Of a library that could be unloaded while a signal handler reads its tables.
    Copied(Arc<[u8]>),
}

impl Default for Bytes {
    fn default() -> Self {
        Self::InPlace(&[])
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::InPlace(bytes) => bytes,
            Self::Copied(bytes) => bytes,
        }
    }
}

/// One module's unwind tables.
#[derive(Clone)]
pub struct Tables(framehop::Module<Bytes>);

impl Tables {
    /// `permanent` says that the module is never unloaded.
    pub(in crate::capture) fn of(module: Loaded<'_>, permanent: bool) -> Option<Self> {
        /// Version 1, then `.eh_frame`'s place as four bytes relative to themselves, which is
        /// what every linker writes.
        const HEADER: [u8; 2] = [1, 0x1b];
        let index = module.range(module.segments(libc::PT_GNU_EH_FRAME).next()?);
        let index_bytes = module
            .constant_bytes(index.start)?
            .get(..(index.end - index.start) as usize)?;
        let offset =
            i32::from_ne_bytes(*index_bytes.strip_prefix(&HEADER)?.get(2..)?.first_chunk()?);
        let frames = (index.start + 4).checked_add_signed(offset.into())?;
        let frame_bytes = module.constant_bytes(frames)?;

        let keep = |bytes: &[u8]| match permanent {
            // SAFETY: a permanent module stays mapped for the life of the process.
            true => Bytes::InPlace(unsafe { &*std::ptr::from_ref(bytes) }),
            false => Bytes::Copied(bytes.into()),
        };
        let own = |start: u64, bytes: &[u8]| {
            let start = start.wrapping_sub(module.bias());
            Some(start..start + bytes.len() as u64)
        };
        let loaded = || module.segments(libc::PT_LOAD).map(|it| module.range(it));
        let range = loaded().next()?.start..loaded().last()?.end;
        let sections = ExplicitModuleSectionInfo {
            base_svma: range.start.wrapping_sub(module.bias()),
            eh_frame_svma: own(frames, frame_bytes),
            eh_frame: Some(keep(frame_bytes)),
            eh_frame_hdr_svma: own(index.start, index_bytes),
            eh_frame_hdr: Some(keep(index_bytes)),
            ..ExplicitModuleSectionInfo::default()
        };
        Some(Self(framehop::Module::new(
            String::new(),
            range.clone(),
            range.start,
            sections,
        )))
    }
}

/// All that the unwinder knows of the code in memory, at one time.
pub struct Code {
    pub(super) unwinder: UnwinderNative<Bytes, MustNotAllocateDuringUnwind>,
    /// Executable memory, sorted.
    ranges: Vec<Range<u64>>,
    /// Where a thread's outermost frame can be.
    roots: Vec<Range<u64>>,
    pub(super) generation: u32,
    /// Higher is newer.
    pub(super) edition: u64,
}

impl Code {
    pub fn new(
        tables: impl Iterator<Item = Tables>,
        mut ranges: Vec<Range<u64>>,
        roots: Vec<Range<u64>>,
        generation: u32,
        edition: u64,
    ) -> Self {
        let mut unwinder = UnwinderNative::new();
        tables.for_each(|it| unwinder.add_module(it.0));
        ranges.sort_unstable_by_key(|range| range.start);
        Self {
            unwinder,
            ranges,
            roots,
            generation,
            edition,
        }
    }

    pub(super) fn holds(&self, address: u64) -> bool {
        let next = self.ranges.partition_point(|it| it.end <= address);
        self.ranges
            .get(next)
            .is_some_and(|it| it.contains(&address))
    }

    pub(super) fn is_root(&self, address: u64) -> bool {
        self.roots.iter().any(|it| it.contains(&address))
    }
}
