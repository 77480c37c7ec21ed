//! Finds the function at each address, and the calls that are inlined there, in one pass over a
//! unit's entries. A unit may describe a million things, so nothing is kept of the others.

use gimli::{DebuggingInformationEntry, UnitOffset};

use crate::ranges::{self, Unit};

/// A function's own entry, or that of a call inlined into it.
#[derive(Clone, Copy)]
pub(crate) struct Scope {
    pub(crate) entry: UnitOffset,
    depth: isize,
}

/// Fills in `scopes` for each of the ascending `addresses`, outermost first.
pub(crate) fn find(
    unit: Unit<'_, '_>,
    addresses: &[u64],
    scopes: &mut [Vec<Scope>],
) -> gimli::Result<()> {
    let (mut entries, mut entry) = (unit.entries_raw(None)?, DebuggingInformationEntry::null());
    // The function being read, if it holds any of the addresses.
    let (mut open, mut left) = (None::<Scope>, addresses.len());
    while !entries.is_empty() {
        let scope = Scope {
            entry: entries.next_offset(),
            depth: entries.next_depth(),
        };
        open = open.filter(|it| it.depth < scope.depth);
        if left == 0 && open.is_none() {
            break;
        }
        let Some(shape) = entries.read_abbreviation()? else {
            continue;
        };
        entries.skip_attributes(shape.attributes())?;
        let function = match shape.tag() {
            gimli::DW_TAG_subprogram => None,
            gimli::DW_TAG_inlined_subroutine if open.is_some() => open,
            _ => continue,
        };
        let mut attributes = shape.attributes().iter().map(|it| it.name());
        if !attributes.any(|it| it == gimli::DW_AT_low_pc || it == gimli::DW_AT_ranges) {
            continue;
        }
        unit.entries_raw(Some(scope.entry))?
            .read_entry(&mut entry)?;
        ranges::each_in(unit, &entry, addresses, &mut |at| {
            let known = &mut scopes[at];
            // Where the linker has merged equal functions, the first keeps the address.
            let is_ours = known.first().map(|it| it.entry) == function.map(|it| it.entry);
            if is_ours && known.last().is_none_or(|it| it.depth < scope.depth) {
                known.push(scope);
                if function.is_none() {
                    (open, left) = (Some(scope), left - 1);
                }
            }
        });
    }
    Ok(())
}
