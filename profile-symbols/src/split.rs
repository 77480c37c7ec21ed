//! Split DWARF. The module keeps a skeleton of each unit, with its line table. The unit's entries
//! are in a `.dwo` file of their own, or in one `.dwp` package beside the module.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use gimli::{Dwarf, DwarfPackageSections, DwarfSections, LittleEndian, SectionId};

use crate::bytes::Bytes;
use crate::functions::Units;
use crate::module::Module;
use crate::ranges::{Reader, Unit};

type Visit<'v> = &'v mut dyn for<'a> FnMut(&Units<'a>, Unit<'_, 'a>);

/// A [`Unit`] whose lifetime can be shortened to that of a file that is only opened for it.
#[derive(Clone, Copy)]
struct Skeleton<'a> {
    dwarf: &'a Dwarf<Reader<'a>>,
    unit: &'a gimli::Unit<Reader<'a>, usize>,
}

/// Where one module's split units are.
pub(crate) struct SplitFiles<'p> {
    module: Option<&'p Path>,
    package: OnceCell<Option<Bytes<'static>>>,
}

impl<'p> SplitFiles<'p> {
    pub(crate) fn beside(module: Option<&'p Path>) -> Self {
        let package = OnceCell::new();
        Self { module, package }
    }

    /// Visits the unit that `skeleton` stands for. The error is the path that it should be at.
    ///
    /// Only a unit with the skeleton's ID is accepted, so a stale file can't give wrong names.
    pub(crate) fn with_unit(
        &self,
        skeleton: Unit<'_, '_>,
        visit: Visit<'_>,
    ) -> Result<(), PathBuf> {
        let text = |it: Reader<'_>| PathBuf::from(&*it.to_string_lossy());
        let name = skeleton.dwo_name().ok().flatten();
        let name = name.and_then(|it| skeleton.attr_string(it).ok()).map(text);
        let directory = skeleton.comp_dir.map(text).unwrap_or_default();
        let built_at = directory.join(name.unwrap_or_default());
        let beside_module = || Some(self.module?.with_file_name(built_at.file_name()?));
        let (dwarf, unit) = (skeleton.dwarf, skeleton.unit);
        let skeleton = Skeleton { dwarf, unit };
        self.in_package(skeleton, visit)
            .or_else(|| in_file(&built_at, skeleton, visit))
            .or_else(|| in_file(&beside_module()?, skeleton, visit))
            .ok_or(built_at)
    }

    fn in_package(&self, skeleton: Skeleton<'_>, visit: Visit<'_>) -> Option<()> {
        let open = || {
            let mut path = self.module?.as_os_str().to_owned();
            path.push(".dwp");
            Bytes::map(path.as_ref()).ok()
        };
        let bytes = self.package.get_or_init(open).as_ref()?;
        let module = Module::parse(bytes).ok()?;
        let load = |id: SectionId| Ok::<_, gimli::Error>(module.dwarf_section(id, id.dwo_name()));
        let sections = DwarfPackageSections::load(load).ok()?;
        let empty = Reader::new(&[], LittleEndian);
        let package = sections.borrow(|it| Reader::new(it, LittleEndian), empty);
        let dwarf = package.ok()?.find_cu(skeleton.unit.dwo_id?, skeleton.dwarf);
        let found = complete(dwarf.ok()??, skeleton, visit);
        bytes.release();
        found
    }
}

fn in_file(path: &Path, skeleton: Skeleton<'_>, visit: Visit<'_>) -> Option<()> {
    let bytes = Bytes::map(path).ok()?;
    let module = Module::parse(&bytes).ok()?;
    let load = |id: SectionId| Ok::<_, ()>(module.dwarf_section(id, id.dwo_name()));
    let sections = DwarfSections::load(load).ok()?;
    let mut dwarf = sections.borrow(|it| Reader::new(it, LittleEndian));
    dwarf.make_dwo(skeleton.dwarf);
    complete(dwarf, skeleton, visit)
}

/// Finds the skeleton's unit in `dwarf`, and gives it the addresses and lines that the module kept.
fn complete<'a>(
    mut dwarf: Dwarf<Reader<'a>>,
    skeleton: Skeleton<'a>,
    visit: Visit<'_>,
) -> Option<()> {
    dwarf.debug_line_str = skeleton.dwarf.debug_line_str;
    let units = Units::new(dwarf);
    let mut parsed = units.headers().filter_map(|it| units.dwarf.unit(it).ok());
    let mut unit = parsed.find(|it| it.dwo_id == skeleton.unit.dwo_id)?;
    unit.copy_relocated_attributes(skeleton.unit);
    unit.line_program = skeleton.unit.line_program.clone();
    unit.comp_dir = skeleton.unit.comp_dir;
    visit(&units, unit.unit_ref(&units.dwarf));
    Some(())
}
