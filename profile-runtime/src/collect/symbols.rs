//! Names for addresses, each looked up once, with the profiler's own frames taken out.

use std::sync::{Arc, Mutex};

use profiled_format::IndexMap;
use profiled_format::frame_filter::{self, FrameKind, ProfilerCode, Shown};
use profiled_symbols::Frame;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Stack;
use crate::capture::event::Context;
use crate::capture::unwind::Walk;
use crate::own_code;
use crate::sys::module_map::{Mapping, ModuleMap};
use crate::sys::modules;
use crate::thread_state::own_work;
use crate::{capture, lock};

const PROFILER_CODE: ProfilerCode = ProfilerCode {
    crates: own_code::CRATES,
    folders: own_code::FOLDERS,
    wrappers: own_code::WRAPPERS,
};

/// Addresses whose names are kept for later profiles. Past this, all are forgotten.
const MAX_CACHED: usize = 200_000;

/// The functions at one address, innermost first.
struct Inlined {
    frames: Vec<Frame>,
    kinds: Vec<FrameKind>,
}

/// By address.
type Cached = FxHashMap<u64, Arc<Inlined>>;

/// Holding a mapping keeps its address from being another's.
static CACHE: Mutex<Vec<(Arc<Mapping>, Cached)>> = Mutex::new(Vec::new());

/// The names of some stacks' addresses.
#[derive(Default)]
pub struct Names {
    pub module_map: ModuleMap,
    by_address: FxHashMap<(u64, u32), Arc<Inlined>>,
}

impl Names {
    /// With no names at all.
    pub fn none() -> Self {
        Self {
            module_map: modules::module_map(),
            ..Self::default()
        }
    }

    pub fn of<'a>(stacks: impl IntoIterator<Item = &'a Stack>) -> Self {
        let mut wanted = FxHashSet::default();
        for stack in stacks {
            wanted.extend(
                stack
                    .frames
                    .iter()
                    .map(|&address| (address, stack.head.generation)),
            );
        }
        Self::of_addresses(wanted)
    }

    fn of_addresses(wanted: FxHashSet<(u64, u32)>) -> Self {
        let Self {
            module_map,
            mut by_address,
        } = Self::none();
        let mut by_mapping = IndexMap::default();
        for (address, generation) in wanted {
            if let Some(mapping) = module_map.find(address, generation) {
                let entry = by_mapping.entry(Arc::as_ptr(mapping));
                let (_, wanted) = entry.or_insert_with(|| (mapping, Vec::new()));
                wanted.push((address, generation));
            }
        }
        let mut cache = lock(&CACHE);
        for (mapping, wanted) in by_mapping.into_values() {
            let at = cache
                .iter()
                .position(|it| Arc::ptr_eq(&it.0, mapping))
                .unwrap_or_else(|| {
                    cache.push((mapping.clone(), FxHashMap::default()));
                    cache.len() - 1
                });
            let known = &mut cache[at].1;
            let new: Vec<_> = wanted
                .iter()
                .map(|it| it.0)
                .filter(|it| !known.contains_key(it))
                .collect();
            known.extend(new.iter().copied().zip(look_up(mapping, &new)));
            by_address.extend(
                wanted
                    .iter()
                    .filter_map(|&key| Some((key, known.get(&key.0)?.clone()))),
            );
        }
        cache.retain(|it| Arc::strong_count(&it.0) > 1);
        if cache.iter().map(|it| it.1.len()).sum::<usize>() > MAX_CACHED {
            cache.clear();
        }
        Self {
            module_map,
            by_address,
        }
    }

    /// Innermost first; empty if the address has no name.
    pub fn at(&self, address: u64, generation: u32) -> &[Frame] {
        self.by_address
            .get(&(address, generation))
            .map_or(&[], |it| &it.frames)
    }

    /// The frame that stands above the stack's outermost, if any. Under `panic = "abort"` rustc gives
    /// C's `main` no unwind table, but a stack that reaches it is whole.
    pub fn root(&self, stack: &Stack) -> Option<&'static str> {
        let outermost = || self.at(*stack.frames.last()?, stack.head.generation).last();
        let is_whole = || outermost().is_some_and(|it| it.name == "main");
        stack.head.root.filter(|_| !is_whole())
    }

    /// Calls `keep`, root first, with each address that has more than the profiler's own to show.
    pub fn filter(&self, stack: &Stack, mut keep: impl FnMut(u64, Shown)) {
        let kinds = |&address: &u64| {
            self.by_address
                .get(&(address, stack.head.generation))
                .map_or(&[][..], |it| &it.kinds)
        };
        let kinds: Vec<_> = stack.frames.iter().map(kinds).collect();
        frame_filter::filter(&kinds, |depth, shown| keep(stack.frames[depth], shown));
    }

    fn frames(&self, stack: &Stack) -> Vec<Frame> {
        let named = |name: String| Frame {
            name,
            ..Frame::default()
        };
        let mut by_address = Vec::from_iter(self.root(stack).map(|it| vec![named(it.into())]));
        self.filter(stack, |address, shown| {
            by_address.push(match self.at(address, stack.head.generation) {
                [] => vec![named(format!("{address:#x}"))],
                inlined => shown.pick(inlined).cloned().collect(),
            });
        });
        by_address.into_iter().rev().flatten().collect()
    }
}

/// Empty if the module can't be read just now, so that it is tried again.
fn look_up(mapping: &Mapping, addresses: &[u64]) -> Vec<Arc<Inlined>> {
    if addresses.is_empty() {
        return Vec::new();
    }
    let inlined = |frames: Vec<Frame>| {
        let kinds = frames
            .iter()
            .map(|it| PROFILER_CODE.kind_of(&it.name, &it.file))
            .collect();
        Arc::new(Inlined { frames, kinds })
    };
    modules::names(mapping, addresses)
        .into_iter()
        .map(inlined)
        .collect()
}

/// Each stack's functions, leaf first. Slow the first time that it sees an address.
pub fn frames(stacks: &[Arc<Stack>]) -> Vec<Vec<Frame>> {
    let _own = own_work();
    capture::follow_loader();
    let names = Names::of(stacks.iter().map(|it| &**it));
    stacks.iter().map(|it| names.frames(it)).collect()
}

pub fn frames_of(walk: Walk<'_>) -> Vec<Frame> {
    frames(&[Stack::new(&Context::default(), walk)]).swap_remove(0)
}

/// The function that holds each address.
pub fn names_of(addresses: &[u64]) -> Vec<Option<String>> {
    let _own = own_work();
    capture::follow_loader();
    let names = Names::of_addresses(addresses.iter().map(|&it| (it, u32::MAX)).collect());
    let name = |&address| Some(names.at(address, u32::MAX).last()?.name.clone());
    addresses.iter().map(name).collect()
}
