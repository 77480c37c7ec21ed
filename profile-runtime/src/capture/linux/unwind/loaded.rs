//! Keeps the unwinder's tables in step with the loader.

use std::ops::ControlFlow;
use std::os::unix::ffi::OsStrExt;
use std::sync::{Arc, Mutex};

use super::code::Code;
use super::tables::Tables;
use crate::lock;
use crate::sys::loader::{Version, auxiliary, visit};
use crate::sys::module_map::Mapping;
use crate::sys::modules;

#[derive(Default)]
struct Known {
    version: Version,
    /// Counts refreshes.
    edition: u64,
    /// The tables of loaded modules, each with the module's first mapping.
    tables: Vec<(Arc<Mapping>, Arc<Tables>)>,
}

/// Taken inside the loader's lock, or alone.
static KNOWN: Mutex<Option<Known>> = Mutex::new(None);

/// Catches up with the libraries that were loaded or unloaded since the last call.
pub fn follow_loader() {
    let mut code = None;
    visit(|first| {
        let mut known = lock(&KNOWN);
        if known
            .as_ref()
            .is_none_or(|it| it.version != first.version())
        {
            code = Some(known.get_or_insert_default().read(first.version()));
        }
        ControlFlow::Break(())
    });
    if let Some(code) = code {
        super::context::publish(code);
    }
}

/// Whether the code at `address` is in a module that has unwind tables, but none for it.
pub fn lacks_table(address: u64) -> bool {
    let known = lock(&KNOWN);
    let mut tables = known.iter().flat_map(|it| &it.tables).map(|it| &it.1);
    tables.any(|it| it.range.contains(&address) && it.entry(address).is_none())
}

impl Known {
    fn read(&mut self, version: Version) -> Code {
        let (module_map, loader, entry) = (
            modules::refresh(),
            auxiliary(libc::AT_BASE),
            auxiliary(libc::AT_ENTRY),
        );
        let (mut tables, mut roots) = (Vec::new(), Vec::new());
        roots.push(entry..entry + 64);
        // What is listed up to the loader itself was there at the start, and is never unloaded.
        let mut permanent = true;
        visit(|module| {
            let mut code = module
                .segments(libc::PT_LOAD)
                .filter(|it| it.p_flags & libc::PF_X != 0);
            if let Some(mapping) = code
                .next()
                .and_then(|it| module_map.find(module.range(it).start, u32::MAX))
            {
                let known = self.tables.iter().find(|it| Arc::ptr_eq(&it.0, mapping));
                let found = known
                    .map(|it| it.1.clone())
                    .or_else(|| Tables::of(module, permanent).map(Arc::new));
                tables.extend(found.map(|it| (mapping.clone(), it)));
                let is_loader = loader == 0 || module.segment_at(loader).is_some();
                let name = mapping.path.file_name().unwrap_or_default().as_bytes();
                if is_loader || name.starts_with(b"libc.so") {
                    roots.push(mapping.range.clone());
                }
                permanent &= !is_loader;
            }
            ControlFlow::Continue(())
        });
        (self.version, self.edition, self.tables) = (version, self.edition + 1, tables);
        let ranges = module_map
            .loaded
            .iter()
            .map(|it| it.range.clone())
            .collect();
        let tables = self.tables.iter().map(|it| it.1.clone());
        Code::new(tables, ranges, roots, module_map.generation, self.edition)
    }
}
