//! Which file each address of code comes from.

use std::mem;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

/// Unloaded modules that are remembered, so that their samples keep their names.
const MAX_UNLOADED: usize = 1024;

/// Where a module's contents can be read.
#[derive(PartialEq)]
pub enum Image {
    Executable,
    Library,
    /// The vDSO has no file.
    Memory(&'static [u8]),
}

/// One executable segment.
pub struct Mapping {
    pub range: Range<u64>,
    pub file_offset: u64,
    pub path: PathBuf,
    /// In hex; empty if it has none.
    pub build_id: String,
    pub image: Image,
}

/// A library's path was made absolute when it was first seen, and the working directory may have
/// changed since. So only its file name is compared.
impl PartialEq for Mapping {
    fn eq(&self, other: &Self) -> bool {
        (&self.range, &self.build_id, self.path.file_name())
            == (&other.range, &other.build_id, other.path.file_name())
    }
}

/// Tells the mapping of an address, also in a library that has since been unloaded.
#[derive(Clone, Default)]
pub struct ModuleMap {
    /// The executable's come first.
    pub loaded: Vec<Arc<Mapping>>,
    /// Oldest first, each with the last generation that it was loaded in.
    unloaded: Vec<(u32, Arc<Mapping>)>,
    /// Counts unloadings, after each of which an address may mean something else.
    pub generation: u32,
}

impl ModuleMap {
    pub fn find(&self, address: u64, generation: u32) -> Option<&Arc<Mapping>> {
        let then = &self.unloaded[self.unloaded.partition_point(|it| it.0 < generation)..];
        let mut candidates = then.iter().map(|it| &it.1).chain(&self.loaded);
        candidates.find(|it| it.range.contains(&address))
    }

    pub(super) fn replace_loaded(&mut self, now: Vec<Mapping>) {
        let mut before = mem::take(&mut self.loaded);
        for mapping in now {
            let known = before.iter().position(|it| **it == mapping);
            self.loaded
                .push(known.map_or_else(|| mapping.into(), |at| before.remove(at)));
        }
        if !before.is_empty() {
            self.unloaded
                .extend(before.into_iter().map(|it| (self.generation, it)));
            self.unloaded
                .drain(..self.unloaded.len().saturating_sub(MAX_UNLOADED));
            self.generation += 1;
        }
    }
}
