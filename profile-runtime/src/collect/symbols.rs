//! Names for addresses, each looked up once, with the profiler's own frames taken out.

use std::sync::Arc;

use profiled_format::frame_filter::{self, Shown};
use profiled_symbols::Frame;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Stack;
use super::shorten::marker_name;
use super::symbol_cache::{CACHE, Inlined};
use crate::capture;
use crate::capture::event::Context;
use crate::capture::unwind::Walk;
use crate::sys::module_map::ModuleMap;
use crate::sys::modules;
use crate::thread_state::own_work;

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
        let mut by_mapping = FxHashMap::default();
        for key @ (address, generation) in wanted {
            if let Some(mapping) = module_map.find(address, generation) {
                let group = by_mapping.entry(Arc::as_ptr(mapping));
                group.or_insert((mapping, Vec::new())).1.push(key);
            }
        }
        let mut cache = CACHE.lock();
        let cache = cache.get_or_insert_default();
        for (mapping, keys) in by_mapping.into_values() {
            let known = cache.load(mapping, keys.iter().map(|it| it.0).collect());
            let found = |key: (u64, u32)| Some((key, known.get(&key.0)?.clone()));
            by_address.extend(keys.into_iter().filter_map(found));
        }
        cache.trim();
        Self {
            module_map,
            by_address,
        }
    }

    /// Innermost first; empty if the address has no name.
    pub fn at(&self, address: u64, generation: u32) -> &[Arc<Frame>] {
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
    /// Returns whether the stack ends in the profiler's code.
    pub fn filter(&self, stack: &Stack, mut keep: impl FnMut(u64, Shown)) -> bool {
        let kinds = |&address: &u64| {
            self.by_address
                .get(&(address, stack.head.generation))
                .map_or(&[][..], |it| &it.kinds)
        };
        let kinds: Vec<_> = stack.frames.iter().map(kinds).collect();
        frame_filter::filter(&kinds, |depth, shown| keep(stack.frames[depth], shown))
    }

    fn frames(&self, stack: &Stack) -> Vec<Arc<Frame>> {
        let named = |name: String| {
            Arc::new(Frame {
                name,
                ..Frame::default()
            })
        };
        let mut by_address = Vec::from_iter(self.root(stack).map(|it| vec![named(it.into())]));
        self.filter(stack, |address, shown| {
            by_address.push(match self.at(address, stack.head.generation) {
                [] => vec![named(
                    marker_name(address).map_or_else(|| format!("{address:#x}"), String::from),
                )],
                inlined => shown.pick(inlined).cloned().collect(),
            });
        });
        by_address.into_iter().rev().flatten().collect()
    }
}

/// Each stack's functions, leaf first. Slow the first time that it sees an address.
pub fn frames(stacks: &[Arc<Stack>]) -> Vec<Vec<Arc<Frame>>> {
    let _own = own_work();
    capture::follow_loader();
    let names = Names::of(stacks.iter().map(|it| &**it));
    stacks.iter().map(|it| names.frames(it)).collect()
}

pub fn frames_of(walk: Walk<'_>) -> Vec<Arc<Frame>> {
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
