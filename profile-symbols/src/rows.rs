//! Finds the file and line of each address, in one pass over a unit's line table.

use std::path::PathBuf;

use crate::ranges::{Unit, within};

/// A line, in a file that is known by its number in the unit. Line 0 is none.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) file: u64,
    pub(crate) line: u64,
}

/// Fills in `places` for each of the ascending `addresses`.
pub(crate) fn find(
    unit: Unit<'_, '_>,
    addresses: &[u64],
    places: &mut [Option<Place>],
) -> gimli::Result<()> {
    let Some(mut rows) = unit.line_program.clone().map(|it| it.rows()) else {
        return Ok(());
    };
    // The row before, and the addresses from where its sequence began that it has yet to pass.
    let (mut before, mut ahead, mut left) = (None, 0..0, addresses.len());
    while left > 0
        && let Some((_, row)) = rows.next_row()?
    {
        if before.is_none() {
            ahead = within(addresses, row.address(), u64::MAX);
        }
        while !ahead.is_empty() && addresses[ahead.start] < row.address() {
            if places[ahead.start].is_none() {
                (places[ahead.start], left) = (before, left - 1);
            }
            ahead.start += 1;
        }
        before = (!row.end_sequence()).then(|| Place {
            file: row.file_index(),
            line: row.line().map_or(0, |it| it.get()),
        });
    }
    Ok(())
}

/// The path of the unit's file with this number.
pub(crate) fn path(unit: Unit<'_, '_>, file: u64) -> Option<String> {
    let header = unit.line_program.as_ref()?.header();
    // Before DWARF 5, file 0 is none.
    let file = header
        .file(file)
        .filter(|_| file != 0 || header.version() >= 5)?;
    // Directory 0 is the unit's own.
    let directory = file
        .directory(header)
        .filter(|_| file.directory_index() != 0);
    let parts = [directory, Some(file.path_name())].map(|it| unit.attr_string(it?).ok());
    let parts = [unit.comp_dir].into_iter().chain(parts).flatten();
    let path: PathBuf = parts.map(|it| it.to_string_lossy().into_owned()).collect();
    Some(path.to_string_lossy().into())
}
