//! Which of the wanted addresses are in some code. They come in ascending order, and are known by
//! their indices.

use std::ops::Range;

use gimli::{AttributeValue, DebuggingInformationEntry, Dwarf, EndianSlice, LittleEndian};

pub(crate) type Reader<'a> = EndianSlice<'a, LittleEndian>;
pub(crate) type Unit<'u, 'a> = gimli::UnitRef<'u, Reader<'a>>;

/// Code that the linker has left out begins at 0, and holds nothing.
pub(crate) fn within(addresses: &[u64], begin: u64, end: u64) -> Range<usize> {
    let first = addresses.partition_point(|&it| it < begin);
    match addresses.get(first) {
        Some(&it) if it < end && begin != 0 => first..addresses.partition_point(|&it| it < end),
        _ => 0..0,
    }
}

/// The offsets of the units that the index shows to have none, in order. It need not list every unit.
pub(crate) fn units_without(dwarf: &Dwarf<Reader<'_>>, addresses: &[u64]) -> Vec<usize> {
    let mut without = Vec::new();
    for listed in dwarf.debug_aranges.headers().map_while(Result::ok) {
        let mut ranges = listed.entries().map(|it| it.map(|it| it.range()));
        if ranges.all(|it| it.is_ok_and(|it| within(addresses, it.begin, it.end).is_empty())) {
            without.push(listed.debug_info_offset().0);
        }
    }
    without.sort_unstable();
    without
}

/// Visits those in the code of a unit, function or inlined call. gimli's `die_ranges` overflows on
/// the address that some linkers give to code that they have left out.
pub(crate) fn each_in<'a>(
    unit: Unit<'_, 'a>,
    entry: &DebuggingInformationEntry<Reader<'a>>,
    addresses: &[u64],
    visit: &mut dyn FnMut(usize),
) -> Option<()> {
    if let Some(list) = entry.attr_value(gimli::DW_AT_ranges) {
        let mut ranges = unit.attr_ranges(list).ok()??;
        while let Some(range) = ranges.next().ok()? {
            within(addresses, range.begin, range.end).for_each(&mut *visit);
        }
        return Some(());
    }
    let begin = unit
        .attr_address(entry.attr_value(gimli::DW_AT_low_pc)?)
        .ok()??;
    let end = match entry.attr_value(gimli::DW_AT_high_pc)? {
        AttributeValue::Udata(length) => begin.checked_add(length)?,
        end => unit.attr_address(end).ok()??,
    };
    within(addresses, begin, end).for_each(visit);
    Some(())
}
