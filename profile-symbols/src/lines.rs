//! Files, lines and inlined calls, from DWARF. Only the units that hold an address are read.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use gimli::{DwarfSections, EndianSlice, LittleEndian, SectionId};

use crate::functions::Units;
use crate::module::Module;
use crate::ranges::{self, Unit};
use crate::split::SplitFiles;
use crate::{Frame, rows, scopes};

/// After about this many bytes of the file have been read, their pages are given back.
const MAX_RESIDENT: usize = 8 << 20;
/// What the kernel maps of the file's sections when only the start of a unit is read.
const READ_AHEAD: usize = 256 << 10;

/// How much of some addresses DWARF describes.
pub(crate) struct Coverage {
    /// Whether each is in some unit.
    pub(crate) is_whole: bool,
    pub(crate) missing_split_file: Option<PathBuf>,
}

pub(crate) struct Sections<'a>(DwarfSections<Cow<'a, [u8]>>);

impl<'a> Sections<'a> {
    /// `None` for a module without line tables.
    pub(crate) fn of(module: &Module<'a>) -> Option<Self> {
        let mut line_tables = Some(module.contents(".debug_line").filter(|it| !it.is_empty())?);
        let load = |id| match id {
            SectionId::DebugLine => Ok(line_tables.take().unwrap_or_default()),
            _ => Ok::<_, ()>(module.dwarf_section(id, Some(id.name()))),
        };
        DwarfSections::load(load).ok().map(Sections)
    }

    /// Adds to the frames at each of the ascending `addresses`. They begin as the symbol table's
    /// view of the outermost: line tables alone don't hold full names.
    ///
    /// `module` is the path that split debug info is looked for beside, and `release` gives back the
    /// pages of the file.
    pub(crate) fn describe(
        &self,
        module: Option<&Path>,
        addresses: &[u64],
        frames: &mut [Vec<Frame>],
        release: &dyn Fn(),
    ) -> Coverage {
        let units = Units::new(self.0.borrow(|it| EndianSlice::new(it, LittleEndian)));
        let dwarf = &units.dwarf;
        let (split_files, mut missing) = (SplitFiles::beside(module), None);
        let (mut claimed, mut resident) = (vec![false; addresses.len()], MAX_RESIDENT);
        let elsewhere = ranges::units_without(dwarf, addresses);
        for header in units.headers() {
            if elsewhere.binary_search(&header.offset().0).is_ok() {
                continue;
            }
            if resident >= MAX_RESIDENT {
                release();
                resident = 0;
            }
            resident += READ_AHEAD;
            let Ok(unit) = dwarf.unit(header) else {
                continue;
            };
            let unit = unit.unit_ref(dwarf);
            let mut ours = Vec::new();
            if let Ok(root) = unit.entry(header.root_offset()) {
                ranges::each_in(unit, &root, addresses, &mut |at| {
                    ours.extend((!std::mem::replace(&mut claimed[at], true)).then_some(at));
                });
            }
            if ours.is_empty() {
                continue;
            }
            resident += header.unit_length();
            ours.sort_unstable();
            if unit.dwo_id.is_none() {
                describe_unit(&units, unit, &ours, addresses, frames);
                continue;
            }
            // Without its entries a line can't be told from that of a function inlined there.
            let found = split_files.with_unit(unit, &mut |units, unit| {
                describe_unit(units, unit, &ours, addresses, frames);
            });
            missing = missing.or(found.err());
        }
        Coverage {
            is_whole: !claimed.contains(&false),
            missing_split_file: missing,
        }
    }
}

/// `ours` has the ascending indices of the unit's addresses.
fn describe_unit<'a>(
    units: &Units<'a>,
    unit: Unit<'_, 'a>,
    ours: &[usize],
    addresses: &[u64],
    frames: &mut [Vec<Frame>],
) {
    let wanted: Vec<_> = ours.iter().map(|&at| addresses[at]).collect();
    let (mut scopes, mut places) = (vec![Vec::new(); ours.len()], vec![None; ours.len()]);
    // A damaged unit gives what came before the damage.
    _ = scopes::find(unit, &wanted, &mut scopes);
    _ = rows::find(unit, &wanted, &mut places);
    for ((&at, scopes), place) in ours.iter().zip(scopes).zip(places) {
        frames[at] = units.frames(unit, &scopes, place, frames[at].pop());
    }
}
