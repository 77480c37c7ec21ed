//! Gives paths to the bare names of inlined Rust functions.
//!
//! With `debug = "line-tables-only"` an inlined function is known only as `next` or `new<u8>`, and a
//! profile would sum unrelated functions under one name. Its source file tells the crate and the
//! module, though not the type: `app::parser::Parser::next` becomes `app::parser::next`.

use std::path::Path;

use gimli::Dwarf;

use crate::lines::Reader;

/// The root source file and the name of each crate that has code of its own in the module.
pub(crate) struct Crates(Vec<(String, String)>);

impl Crates {
    pub(crate) fn of(dwarf: &Dwarf<Reader<'_>>) -> Self {
        let mut crates = Vec::new();
        let mut headers = dwarf.units();
        while let Ok(Some(header)) = headers.next() {
            let Ok(unit) = dwarf.unit(header) else {
                continue;
            };
            let [name, directory] = [unit.name, unit.comp_dir]
                .map(|text| text.and_then(|it| it.to_string().ok()).unwrap_or(""));
            if let Some(found) = crate_of_unit(directory, name)
                && crates.last() != Some(&found)
            {
                crates.push(found);
            }
        }
        Crates(crates)
    }

    pub(crate) fn qualify(&self, name: &str, file: &str) -> String {
        // Symbols in the default mangling don't tell instances of a generic function apart either.
        let name = name
            .split('<')
            .next()
            .filter(|it| !it.is_empty())
            .unwrap_or(name);
        let Some((krate, within)) = self.owner(file).or_else(|| package(file)) else {
            return name.into();
        };
        let mut path = krate.replace('-', "_");
        for module in within.trim_end_matches(".rs").split('/') {
            if !matches!(module, "" | "mod" | "lib" | "main") {
                path.extend(["::", module]);
            }
        }
        path.extend(["::", name]);
        path
    }

    /// The crate whose root is nearest above a file, and the file's path from there.
    fn owner<'a>(&'a self, file: &'a str) -> Option<(&'a str, &'a str)> {
        let owners = self.0.iter().filter_map(|(root, name)| {
            let (directory, root_name) = root.rsplit_once('/')?;
            let within = file.strip_prefix(directory)?.strip_prefix('/')?;
            let within = if within == root_name { "" } else { within };
            // Where a library and a binary share a directory, the modules are likelier the library's.
            let distance = (within.len(), root_name != "lib.rs");
            (!within.contains("..")).then_some((distance, name.as_str(), within))
        });
        owners.min().map(|(_, name, within)| (name, within))
    }
}

/// rustc names a unit `src/lib.rs/@/app.1a2b3c-cgu.0`. An incremental build leaves the crate out.
fn crate_of_unit(directory: &str, unit: &str) -> Option<(String, String)> {
    let (root, codegen_unit) = unit.split_once("/@/")?;
    let (name, _) = codegen_unit.split_once('.')?;
    let root = Path::new(directory).join(root);
    Some((root.to_str()?.into(), name.into()))
}

/// A crate that is inlined whole has no unit, but its directory is usually `name` or `name-1.2.3`.
fn package(file: &str) -> Option<(&str, &str)> {
    let (directory, within) = file.rsplit_once("/src/")?;
    let package = directory.rsplit('/').next()?;
    let name = match package.split_once('.') {
        Some((up_to_major_version, _)) => up_to_major_version.rsplit_once('-')?.0,
        None => package,
    };
    Some((name, within)).filter(|_| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_file_gives_the_crate_and_the_module() {
        let units = [
            "src/main.rs/@/tool.1a-cgu.0",
            "src/lib.rs/@/app.2b-cgu.3",
            "src/bin/other.rs/@/other.3c-cgu.0",
        ];
        let crates = Crates(
            units
                .iter()
                .flat_map(|it| crate_of_unit("/code", it))
                .collect(),
        );
        for (name, file, expected) in [
            ("next", "/code/src/parser.rs", "app::parser::next"),
            ("run", "/code/src/main.rs", "tool::run"),
            ("run", "/code/src/bin/other.rs", "other::run"),
            ("{closure#0}<u8>", "/code/src/lib.rs", "app::{closure#0}"),
            (
                "push<u8, A<B>>",
                "/rustc/59/library/alloc/src/vec/mod.rs",
                "alloc::vec::push",
            ),
            (
                "hash",
                "/registry/src/index/sha-1-0.10.1-rc.2/src/lib.rs",
                "sha_1::hash",
            ),
            ("lost", "", "lost"),
        ] {
            assert_eq!(crates.qualify(name, file), expected);
        }
    }
}
