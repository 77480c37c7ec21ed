//! Keeps the names of addresses for later profiles, within the memory quota.

use std::sync::Arc;

use parking_lot::Mutex;
use profiled_format::frame_filter::{FrameKind, ProfilerCode};
use profiled_symbols::Frame;
use rustc_hash::{FxHashMap, FxHashSet};

use super::quota::{self, Charge};
use crate::own_code;
use crate::sys::module_map::Mapping;
use crate::sys::modules;

const PROFILER_CODE: ProfilerCode = ProfilerCode {
    crates: own_code::CRATES,
    folders: own_code::FOLDERS,
    wrappers: own_code::WRAPPERS,
};

/// What an address costs here and in a profile, with a few inlined functions.
const ADDRESS_BYTES: usize = 300;
/// Addresses that are looked up together. Until they are in the cache, their names share nothing.
const MAX_BATCH: usize = 1 << 13;

/// The functions at one address, innermost first.
pub struct Inlined {
    pub frames: Vec<Arc<Frame>>,
    pub kinds: Vec<FrameKind>,
}

/// Names that are kept for later profiles.
#[derive(Default)]
pub struct Cache {
    modules: Vec<CachedModule>,
    /// Many addresses have the same inlined functions.
    frames: FxHashSet<Arc<Frame>>,
    charge: Charge,
}

struct CachedModule {
    /// Holding a mapping keeps its pointer from being another's.
    mapping: Arc<Mapping>,
    by_address: FxHashMap<u64, Arc<Inlined>>,
}

pub static CACHE: Mutex<Option<Cache>> = Mutex::new(None);

impl Cache {
    /// The names in `mapping`, with `addresses` among them unless the module can't be read just now.
    pub fn load(
        &mut self,
        mapping: &Arc<Mapping>,
        mut addresses: Vec<u64>,
    ) -> &FxHashMap<u64, Arc<Inlined>> {
        let found = self
            .modules
            .iter()
            .position(|it| Arc::ptr_eq(&it.mapping, mapping));
        let at = found.unwrap_or_else(|| {
            let (mapping, by_address) = (mapping.clone(), FxHashMap::default());
            self.modules.push(CachedModule {
                mapping,
                by_address,
            });
            self.modules.len() - 1
        });
        let known = &mut self.modules[at].by_address;
        addresses.retain(|it| !known.contains_key(it));
        addresses.sort_unstable();
        for batch in addresses.chunks(MAX_BATCH) {
            for (&address, frames) in batch.iter().zip(modules::names(mapping, batch)) {
                let kinds = frames
                    .iter()
                    .map(|it| PROFILER_CODE.kind_of(&it.name, &it.file))
                    .collect();
                let share = |frame: Frame| {
                    self.frames.get(&frame).cloned().unwrap_or_else(|| {
                        self.charge.add(bytes_of(&frame));
                        let frame = Arc::new(frame);
                        self.frames.insert(frame.clone());
                        frame
                    })
                };
                let frames = frames.into_iter().map(share).collect();
                known.insert(address, Arc::new(Inlined { frames, kinds }));
                self.charge.add(ADDRESS_BYTES);
            }
        }
        known
    }

    /// Forgets modules that are gone and, past a third of the quota, all names that are not in use.
    pub fn trim(&mut self) {
        self.modules.retain(|it| Arc::strong_count(&it.mapping) > 1);
        if self.charge.bytes() > quota::total() / 3 {
            let mut bytes = 0;
            for module in &mut self.modules {
                module.by_address.retain(|_, it| Arc::strong_count(it) > 1);
                bytes += module.by_address.len() * ADDRESS_BYTES;
            }
            self.frames.retain(|it| Arc::strong_count(it) > 1);
            bytes += self.frames.iter().map(|it| bytes_of(it)).sum::<usize>();
            self.charge = Charge::new(bytes);
        }
    }
}

fn bytes_of(frame: &Frame) -> usize {
    2 * size_of::<Frame>() + frame.name.len() + frame.mangled.len() + frame.file.len()
}
