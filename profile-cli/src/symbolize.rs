//! `profiled symbolize`: names the addresses of a profile, from binaries matched by build ID.

use std::path::{Path, PathBuf};

use profiled_format::frame_filter::{self, ProfilerCode};
use profiled_format::frames::file_name;
use profiled_format::{Builder, Line, Location, Mapping, Profile, units};
use profiled_runtime::own_code;
use profiled_symbols::{Frame, Source};

use crate::error::Error;
use crate::input::Input;
use crate::output;

const PROFILER_CODE: ProfilerCode = ProfilerCode {
    crates: own_code::CRATES,
    folders: own_code::FOLDERS,
    wrappers: own_code::WRAPPERS,
};

/// A file that the user gave.
struct Binary<'a> {
    path: &'a Path,
    build_id: String,
}

impl Binary<'_> {
    /// A linker may leave the build ID out, and then only the name is left to go by.
    fn is_of(&self, mapping: &Mapping) -> bool {
        let has_its_name = || {
            self.path
                .file_name()
                .is_some_and(|name| name == file_name(&mapping.file))
        };
        self.build_id.eq_ignore_ascii_case(&mapping.build_id)
            && (!self.build_id.is_empty() || has_its_name())
    }
}

pub fn run(profile: &mut Profile, input: &Input, paths: &[PathBuf]) -> Result<(), Error> {
    let Some(executable) = profile.mappings.first().cloned() else {
        return Err(Error::new(
            input,
            "it lists no binaries, so its addresses can't be looked up",
        ));
    };
    let binaries: Vec<Binary<'_>> = paths
        .iter()
        .map(|path| identify(path, &profile.mappings))
        .collect::<Result<_, _>>()?;
    let mut functions = Builder::new(&[]);
    let mut complaints = Vec::new();
    let mut by_mapping: Vec<_> = profile.mappings.iter().map(|_| Vec::new()).collect();
    for location in &mut profile.locations {
        if let Some(index) = location.mapping {
            by_mapping[index as usize].push(location);
        }
    }
    let first_new = profile.functions.len() as u32;
    for (mapping, locations) in profile.mappings.iter_mut().zip(by_mapping) {
        let (file, is_executable) = (mapping.file.clone(), *mapping == executable);
        let given = binaries.iter().find(|binary| binary.is_of(mapping));
        let unnamed = locations.iter().any(|at| at.lines.is_empty());
        let path = match given {
            Some(binary) => binary.path,
            None if unnamed && mapping.file.starts_with('/') && !mapping.build_id.is_empty() => {
                Path::new(&*file)
            }
            None => continue,
        };
        let complaint = match name_locations(mapping, locations, path, &mut functions, first_new) {
            Err(cause) if given.is_some() || (binaries.is_empty() && is_executable) => {
                return Err(Error::new(
                    path.display(),
                    format!("{cause}; give the binary that was profiled"),
                ));
            }
            Err(cause) => cause.to_string(),
            Ok(false) if given.is_some() || is_executable => {
                "it is stripped; give its debug file or an unstripped copy".into()
            }
            Ok(_) if mapping.build_id.is_empty() => {
                "it has no build ID, so only its name was matched".into()
            }
            Ok(_) => continue,
        };
        complaints.push(format!("{}: {complaint}", path.display()));
    }
    profile.functions.append(&mut functions.finish().functions);
    frame_filter::apply(profile, &PROFILER_CODE);
    profile.note_named_mappings();
    complaints.dedup();
    complaints
        .iter()
        .for_each(|complaint| output::say(complaint));
    let named = profile
        .locations
        .iter()
        .filter(|location| !location.lines.is_empty())
        .count();
    let [named, all] = [named, profile.locations.len()].map(|count| units::count(count as u64));
    output::say(&format!("{named} of {all} addresses have names"));
    Ok(())
}

fn identify<'a>(path: &'a Path, mappings: &[Mapping]) -> Result<Binary<'a>, Error> {
    let build_id = profiled_symbols::build_id(Source::File(path))
        .map_err(|cause| Error::new(path.display(), cause))?;
    let binary = Binary { path, build_id };
    if mappings.iter().any(|mapping| binary.is_of(mapping)) {
        return Ok(binary);
    }
    let [found, wanted] = [&*binary.build_id, &*mappings[0].build_id]
        .map(|id| if id.is_empty() { "missing" } else { id });
    let executable = file_name(&mappings[0].file);
    let cause = format!(
        "its build ID is {found}, but that of the profiled {executable} is {wanted}; give that very build"
    );
    Err(Error::new(path.display(), cause))
}

/// Gives lines to the locations of one mapping, and tells whether `path` has a symbol table. The
/// lines point into `functions`, whose indices count from `first_new`.
fn name_locations(
    mapping: &mut Mapping,
    locations: Vec<&mut Location>,
    path: &Path,
    functions: &mut Builder,
    first_new: u32,
) -> Result<bool, profiled_symbols::Error> {
    let offset_of = |address: u64| {
        address
            .wrapping_sub(mapping.start)
            .wrapping_add(mapping.offset)
    };
    let offsets: Vec<u64> = locations
        .iter()
        .map(|location| offset_of(location.address))
        .collect();
    let symbols = profiled_symbols::symbolize(Source::File(path), &mapping.build_id, &offsets)?;
    let mut line = |frame: &Frame| Line {
        function: first_new + functions.function(&frame.name, &frame.mangled, &frame.file),
        line: frame.line,
    };
    for (location, frames) in locations.into_iter().zip(&symbols.frames) {
        if !frames.is_empty() {
            location.lines = frames.iter().map(&mut line).collect();
        }
    }
    Ok(symbols.has_symbol_table)
}
