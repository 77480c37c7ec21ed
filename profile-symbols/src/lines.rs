//! Files, lines and inlined calls, from DWARF. Only the units that hold an address are read.

use std::borrow::Cow;
use std::cell::OnceCell;

use gimli::{
    AttributeValue, Dwarf, DwarfSections, EndianSlice, LittleEndian, SectionId, UnitHeader,
    UnitOffset,
};

use crate::crates::Crates;
use crate::demangle::is_mangled;
use crate::module::Module;
use crate::rows::{self, Place};
use crate::scopes::{self, Scope};
use crate::{Frame, closures, ranges};

pub(crate) type Reader<'a> = EndianSlice<'a, LittleEndian>;
pub(crate) type Unit<'u, 'a> = gimli::UnitRef<'u, Reader<'a>>;

/// After about this many bytes of the file have been read, their pages are given back.
const MOST_RESIDENT: usize = 8 << 20;
/// What the kernel maps of the file's sections when only the start of a unit is read.
const A_GLANCE: usize = 256 << 10;
/// Entries that refer to each other for their name are followed this far.
const MOST_REFERENCES: usize = 16;

pub(crate) struct Sections<'a>(DwarfSections<Cow<'a, [u8]>>);

impl<'a> Sections<'a> {
    pub(crate) fn of(module: &Module<'a>) -> Option<Self> {
        let mut line_tables = Some(module.contents(".debug_line").filter(|it| !it.is_empty())?);
        let load = |id| {
            use SectionId::*;
            let contents = match id {
                DebugLine => line_tables.take(),
                DebugAbbrev | DebugAddr | DebugAranges | DebugInfo | DebugLineStr | DebugRanges
                | DebugRngLists | DebugStr | DebugStrOffsets => module.contents(id.name()),
                _ => None,
            };
            Ok::<_, ()>(contents.unwrap_or_default())
        };
        DwarfSections::load(load).ok().map(Sections)
    }
}

type Parsed<'a> = OnceCell<Option<gimli::Unit<Reader<'a>>>>;

pub(crate) struct Lines<'a> {
    dwarf: Dwarf<Reader<'a>>,
    /// In the order of the file. One is kept parsed once another refers to it.
    units: Vec<(UnitHeader<Reader<'a>>, Parsed<'a>)>,
    crates: OnceCell<Crates>,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(sections: &'a Sections<'_>) -> Self {
        let mut dwarf = sections.0.borrow(|bytes| Reader::new(bytes, LittleEndian));
        // After LTO, hundreds of units share one large table of abbreviations.
        dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        let headers = dwarf.units().map_while(Result::ok);
        Lines {
            units: headers.map(|it| (it, OnceCell::new())).collect(),
            dwarf,
            crates: OnceCell::new(),
        }
    }

    /// Adds to the frames at each of the ascending `addresses`. They begin as the symbol table's
    /// view of the outermost: line tables alone don't hold full names. `release` gives back the
    /// pages of the file.
    pub(crate) fn describe(
        &self,
        addresses: &[u64],
        frames: &mut [Vec<Frame>],
        release: &dyn Fn(),
    ) {
        let (mut claimed, mut resident) = (vec![false; addresses.len()], MOST_RESIDENT);
        let elsewhere = ranges::units_without(&self.dwarf, addresses);
        for (header, _) in &self.units {
            if elsewhere.binary_search(&header.offset().0).is_ok() {
                continue;
            }
            if resident >= MOST_RESIDENT {
                release();
                resident = 0;
            }
            resident += A_GLANCE;
            let Ok(unit) = self.dwarf.unit(*header) else {
                continue;
            };
            let unit = unit.unit_ref(&self.dwarf);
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
            let wanted: Vec<_> = ours.iter().map(|&at| addresses[at]).collect();
            let (mut scopes, mut places) = (vec![Vec::new(); ours.len()], vec![None; ours.len()]);
            // A damaged unit gives what came before the damage.
            _ = scopes::find(unit, &wanted, &mut scopes);
            _ = rows::find(unit, &wanted, &mut places);
            for ((at, scopes), place) in ours.into_iter().zip(scopes).zip(places) {
                frames[at] = self.frames(unit, &scopes, place, frames[at].pop());
            }
        }
    }

    /// Innermost first. `place` is the innermost's.
    fn frames(
        &self,
        unit: Unit<'_, 'a>,
        scopes: &[Scope],
        mut place: Option<Place>,
        mut symbol: Option<Frame>,
    ) -> Vec<Frame> {
        let mut frames = Vec::new();
        for depth in (0..scopes.len().max(1)).rev() {
            let file = place
                .and_then(|it| rows::path(unit, it.file))
                .unwrap_or_default();
            let line = place.map_or(0, |it| it.line as u32);
            let entry = scopes.get(depth).map(|it| it.entry);
            // A row without a line keeps the file of the row before, which may be any function's.
            let named = || self.function(unit, entry?, if line == 0 { "" } else { &file });
            if let Some(function) = symbol.take_if(|_| depth == 0).or_else(named) {
                frames.push(Frame {
                    file,
                    line,
                    ..function
                });
            }
            place = entry.and_then(|it| call_site(unit, it));
        }
        closures::tell_apart(&mut frames);
        frames
    }

    fn function(&self, unit: Unit<'_, 'a>, entry: UnitOffset, file: &str) -> Option<Frame> {
        let name = self.name(unit, entry, MOST_REFERENCES)?.to_string_lossy();
        let language = || {
            unit.entry(unit.header.root_offset())
                .ok()?
                .attr_value(gimli::DW_AT_language)
        };
        if is_mangled(&name) || language() != Some(AttributeValue::Language(gimli::DW_LANG_Rust)) {
            return Some(Frame::from_symbol(&name));
        }
        let crates = self.crates.get_or_init(|| Crates::of(&self.dwarf));
        Some(Frame {
            name: crates.qualify(&name, file),
            ..Frame::default()
        })
    }

    /// The linker's name if there is one, here or in the entry that this one is an instance of.
    fn name(&self, unit: Unit<'_, 'a>, entry: UnitOffset, references: usize) -> Option<Reader<'a>> {
        let entry = unit.entry(entry).ok()?;
        let first = |names: &[gimli::DwAt]| names.iter().find_map(|&it| entry.attr_value(it));
        if let Some(name) = first(&[
            gimli::DW_AT_linkage_name,
            gimli::DW_AT_MIPS_linkage_name,
            gimli::DW_AT_name,
        ]) {
            return unit.attr_string(name).ok().filter(|it| !it.is_empty());
        }
        let (unit, entry) =
            match first(&[gimli::DW_AT_abstract_origin, gimli::DW_AT_specification])? {
                AttributeValue::UnitRef(entry) => (unit, entry),
                AttributeValue::DebugInfoRef(entry) => {
                    let after = self.units.partition_point(|it| it.0.offset().0 <= entry.0);
                    let (header, parsed) = &self.units[after.checked_sub(1)?];
                    let unit = parsed
                        .get_or_init(|| self.dwarf.unit(*header).ok())
                        .as_ref()?;
                    (unit.unit_ref(&self.dwarf), entry.to_unit_offset(header)?)
                }
                _ => return None,
            };
        self.name(unit, entry, references.checked_sub(1)?)
    }
}

/// Where an inlined call is made.
fn call_site(unit: Unit<'_, '_>, entry: UnitOffset) -> Option<Place> {
    let entry = unit.entry(entry).ok()?;
    let number = |name| entry.attr(name)?.raw_value().udata_value();
    Some(Place {
        file: number(gimli::DW_AT_call_file)?,
        line: number(gimli::DW_AT_call_line).unwrap_or(0),
    })
}
