//! Names and places the functions that DWARF's entries describe.

use std::cell::OnceCell;

use gimli::{AttributeValue, DwAt, Dwarf, UnitHeader, UnitOffset};

use crate::Frame;
use crate::ranges::{Reader, Unit};
use crate::rows::{self, Place};
use crate::scopes::Scope;

/// Entries that refer to each other for an attribute are followed this far.
const MAX_REFERENCES: usize = 16;

type Parsed<'a> = OnceCell<Option<gimli::Unit<Reader<'a>>>>;

/// The units of one file.
pub(crate) struct Units<'a> {
    pub(crate) dwarf: Dwarf<Reader<'a>>,
    /// In the order of the file. One is kept parsed once another refers to it.
    units: Vec<(UnitHeader<Reader<'a>>, Parsed<'a>)>,
}

impl<'a> Units<'a> {
    pub(crate) fn new(mut dwarf: Dwarf<Reader<'a>>) -> Self {
        // After LTO, hundreds of units share one large table of abbreviations.
        dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        let headers = dwarf.units().map_while(Result::ok);
        Units {
            units: headers.map(|it| (it, OnceCell::new())).collect(),
            dwarf,
        }
    }

    pub(crate) fn headers(&self) -> impl Iterator<Item = UnitHeader<Reader<'a>>> {
        self.units.iter().map(|(header, _)| *header)
    }

    /// Innermost first. `place` is the innermost's, and `symbol` names the outermost.
    pub(crate) fn frames(
        &self,
        unit: Unit<'_, 'a>,
        scopes: &[Scope],
        place: Option<Place>,
        mut symbol: Option<Frame>,
    ) -> Vec<Frame> {
        // A row without a line keeps the file of the row before, which may be any function's.
        let mut place = place.filter(|it| it.line != 0);
        let mut frames = Vec::new();
        for depth in (0..scopes.len().max(1)).rev() {
            let entry = scopes.get(depth).map(|it| it.entry);
            let named = || self.function(unit, entry?);
            if let Some(function) = symbol.take_if(|_| depth == 0).or_else(named) {
                let file = match place {
                    Some(place) => rows::path(unit, place.file),
                    None => entry.and_then(|it| self.declaring_file(unit, it)),
                };
                frames.push(Frame {
                    file: file.unwrap_or_default(),
                    line: place.map_or(0, |it| it.line as u32),
                    ..function
                });
            }
            place = entry.and_then(|it| call_site(unit, it));
        }
        frames
    }

    fn function(&self, unit: Unit<'_, 'a>, entry: UnitOffset) -> Option<Frame> {
        let text = |names| {
            let (unit, value) = self.attribute(unit, entry, names)?;
            let text = unit.attr_string(value).ok()?;
            Some(text.to_string_lossy()).filter(|it| !it.is_empty())
        };
        match text(&[gimli::DW_AT_linkage_name, gimli::DW_AT_MIPS_linkage_name]) {
            Some(symbol) => Some(Frame::from_symbol(&symbol)),
            None => Some(Frame::from_bare_name(&text(&[gimli::DW_AT_name])?)),
        }
    }

    fn declaring_file(&self, unit: Unit<'_, 'a>, entry: UnitOffset) -> Option<String> {
        match self.attribute(unit, entry, &[gimli::DW_AT_decl_file])? {
            (unit, AttributeValue::FileIndex(file)) => rows::path(unit, file),
            _ => None,
        }
    }

    /// The first of `names` that an entry has, or else the entry that it is an instance of.
    fn attribute<'u>(
        &'u self,
        mut unit: Unit<'u, 'a>,
        mut offset: UnitOffset,
        names: &[DwAt],
    ) -> Option<(Unit<'u, 'a>, AttributeValue<Reader<'a>>)> {
        for _ in 0..MAX_REFERENCES {
            let entry = unit.entry(offset).ok()?;
            let first = |names: &[DwAt]| names.iter().find_map(|&it| entry.attr_value(it));
            if let Some(value) = first(names) {
                return Some((unit, value));
            }
            match first(&[gimli::DW_AT_abstract_origin, gimli::DW_AT_specification])? {
                AttributeValue::UnitRef(other) => offset = other,
                AttributeValue::DebugInfoRef(other) => {
                    let after = self.units.partition_point(|it| it.0.offset().0 <= other.0);
                    let (header, parsed) = &self.units[after.checked_sub(1)?];
                    let parsed = parsed.get_or_init(|| self.dwarf.unit(*header).ok());
                    unit = parsed.as_ref()?.unit_ref(&self.dwarf);
                    offset = other.to_unit_offset(header)?;
                }
                _ => return None,
            }
        }
        None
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
