//! Takes the profiler's own frames, and the allocator shims, out of stacks.

use rustc_hash::FxHashMap;

use crate::{Function, Line, Location, Profile, Sample, Samples, names, origin};

/// What a function is to the profiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameKind {
    /// One of ours that does the profiler's work.
    Profiler,
    /// One of ours that the program's own code runs inside.
    Wrapper,
    /// Between the program and its allocator.
    Shim,
    /// Of the standard library.
    Std,
    /// Any other, or one without a name.
    Program,
}

/// How the profiler's functions are known.
#[derive(Clone, Copy, Debug)]
pub struct ProfilerCode {
    /// Their crates.
    pub crates: &'static [&'static str],
    /// Parts of the paths of their files, since line tables give inlined functions no crate.
    pub folders: &'static [&'static str],
    /// Parts of the names of those that the program's code runs inside.
    pub wrappers: &'static [&'static str],
}

impl ProfilerCode {
    /// What the function with this name and source file is.
    pub fn kind_of(&self, name: &str, file: &str) -> FrameKind {
        let path = name.trim_start_matches(['<', '&']);
        let is_in = |modules: &[&str]| modules.iter().any(|it| path.starts_with(it));
        let is_from = |folders: &[&str]| folders.iter().any(|it| file.contains(it));
        let is_ours = |path: &str| {
            path.split_once("::")
                .is_some_and(|it| self.crates.contains(&it.0))
        };
        if let Some(dropped) = names::dropped_type(name) {
            // A generic type may hold the program's values, whose drops are inlined here.
            match is_ours(dropped) && !dropped.contains('<') {
                true => FrameKind::Profiler,
                false => FrameKind::Std,
            }
        } else if is_ours(path) || is_from(self.folders) {
            let function = names::short(name);
            match self.wrappers.iter().any(|it| function.contains(it)) {
                true => FrameKind::Wrapper,
                false => FrameKind::Profiler,
            }
        } else if origin::is_allocator_shim(name)
            || is_in(&["alloc::alloc::", "std::sys::alloc::", "std::alloc::System"])
            || is_from(&["library/alloc/src/alloc.rs", "library/std/src/sys/alloc/"])
        {
            FrameKind::Shim
        } else if ["core", "alloc", "std"].contains(&origin::package(name))
            || file.starts_with("/rustc/")
        {
            FrameKind::Std
        } else {
            FrameKind::Program
        }
    }
}

/// The frame that stands for the profiler's own work.
pub const PROFILER: &str = "[profiler]";

/// Whether the stacks of this sample type begin wherever the thread was. Those of the others begin
/// in the profiler, which took them.
pub fn interrupts(sample_type: &str) -> bool {
    matches!(sample_type, "cpu" | "wall")
}

/// Which of the functions at one address are shown: a bit each, the innermost lowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shown(u128);

impl Shown {
    /// Those of `functions` that are shown. Inlining never goes so deep that the bits run out.
    pub fn pick<T>(self, functions: &[T]) -> impl Iterator<Item = &T> {
        let bits = (0..u128::BITS).map(move |at| self.0 >> at & 1 == 1);
        functions.iter().zip(bits).filter(|it| it.1).map(|it| it.0)
    }
}

/// Calls `keep`, root first, with the depth of each address that has anything to show.
///
/// `stack` has the kinds at each address, leaf and innermost first; none where there is no name.
/// Hidden are our functions, the kinds of std that they call, and shims that end the stack.
/// Returns whether the stack ends in the profiler's code.
pub fn filter(stack: &[&[FrameKind]], mut keep: impl FnMut(usize, Shown)) -> bool {
    // From the leaf up to the last shim or function of ours that only std lies between.
    let (mut lead, mut first_hidden) = ((0, 0), None);
    'leaf: for (depth, kinds) in stack.iter().enumerate().take_while(|it| !it.1.is_empty()) {
        for (inner, kind) in kinds.iter().enumerate() {
            match kind {
                FrameKind::Profiler | FrameKind::Shim => {
                    lead = (depth, inner + 1);
                    first_hidden.get_or_insert(*kind);
                }
                FrameKind::Std => {}
                FrameKind::Wrapper | FrameKind::Program => break 'leaf,
            }
        }
    }
    let mut called_by_us = false;
    for (depth, kinds) in stack.iter().enumerate().skip(lead.0).rev() {
        let mut bits = 0;
        for (inner, kind) in kinds.iter().enumerate().take(u128::BITS as usize).rev() {
            called_by_us = *kind == FrameKind::Profiler
                || called_by_us && matches!(kind, FrameKind::Std | FrameKind::Shim);
            let is_shown = !called_by_us && *kind != FrameKind::Wrapper && (depth, inner) >= lead;
            bits |= u128::from(is_shown) << inner;
        }
        if bits != 0 || kinds.is_empty() {
            called_by_us &= !kinds.is_empty();
            keep(depth, Shown(bits));
        }
    }
    first_hidden == Some(FrameKind::Profiler)
}

/// Filters the stacks of a profile whose names were added after it was written.
#[inline] // Compiled only into the programs that call it.
pub fn apply(profile: &mut Profile, profiler: &ProfilerCode) {
    let kind = |line: &Line| {
        let function = &profile.functions[line.function as usize];
        profiler.kind_of(&function.name, &function.file)
    };
    let kinds: Vec<Vec<_>> = profile
        .locations
        .iter()
        .map(|it| it.lines.iter().map(kind).collect())
        .collect();
    let (whole, mut numbers) = (std::mem::take(&mut profile.locations), FxHashMap::default());
    let is_interrupted = profile.sample_types.iter().any(|it| interrupts(&it.name));
    let mut own_work = None;
    let mut samples = Samples::default();
    for sample in profile.samples.iter() {
        let mut stack = Vec::new();
        let of_stack: Vec<_> = sample
            .stack
            .iter()
            .map(|&it| &*kinds[it as usize])
            .collect();
        let ends_in_profiler = filter(&of_stack, |depth, shown| {
            stack.push(
                *numbers
                    .entry((sample.stack[depth], shown))
                    .or_insert_with_key(|key| {
                        let mut location = whole[key.0 as usize].clone();
                        location.lines = shown.pick(&location.lines).copied().collect();
                        profile.locations.push(location);
                        profile.locations.len() as u32 - 1
                    }),
            );
        });
        if ends_in_profiler && is_interrupted || stack.is_empty() && !sample.stack.is_empty() {
            stack.push(*own_work.get_or_insert_with(|| {
                let function = profile.functions.len() as u32;
                profile.functions.push(Function {
                    name: PROFILER.into(),
                    ..Function::default()
                });
                let lines = vec![Line { function, line: 0 }];
                profile.locations.push(Location {
                    lines,
                    ..Location::default()
                });
                profile.locations.len() as u32 - 1
            }));
        }
        stack.reverse();
        samples.push(Sample {
            stack: &stack,
            ..sample
        });
    }
    profile.samples = samples;
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: ProfilerCode = ProfilerCode {
        crates: &["ours"],
        folders: &[],
        wrappers: &["wrap"],
    };

    /// Leaf first; `+` joins the functions at one address.
    fn shown(stack: &str) -> String {
        let names: Vec<Vec<_>> = stack.split(' ').map(|it| it.split('+').collect()).collect();
        let kinds: Vec<Vec<_>> = names
            .iter()
            .map(|it| it.iter().map(|name| CODE.kind_of(name, "")).collect())
            .collect();
        let mut kept = Vec::new();
        filter(
            &kinds.iter().map(|it| &**it).collect::<Vec<_>>(),
            |depth, shown| {
                kept.insert(
                    0,
                    shown
                        .pick(&names[depth])
                        .copied()
                        .collect::<Vec<_>>()
                        .join("+"),
                );
            },
        );
        kept.join(" ")
    }

    #[test]
    fn a_marks_drop_glue_is_the_profilers_in_either_mangling() {
        for glue in [
            "core::ptr::drop_in_place",
            "core::ptr::drop_in_place::",
            "core::ptr::drop_glue::",
        ] {
            let kind = |dropped| CODE.kind_of(&format!("{glue}<{dropped}>"), "");
            assert_eq!(kind("ours::Call"), FrameKind::Profiler);
            assert_eq!(kind("ours::Marked<app::Future>"), FrameKind::Std);
            assert_eq!(kind("app::Row"), FrameKind::Std);
        }
        assert_eq!(
            CODE.kind_of("ours::begin::<app::wrap>", ""),
            FrameKind::Profiler
        );
    }

    #[test]
    fn only_our_own_code_at_the_leaf_is_the_profilers_time() {
        use FrameKind::*;
        let ends_in_profiler = |leaf: &[FrameKind]| filter(&[leaf, &[Program]], |_, _| {});
        assert!(ends_in_profiler(&[Std, Profiler]));
        for leaf in [
            &[Shim, Profiler][..],
            &[Program, Profiler],
            &[Std, Wrapper],
            &[],
        ] {
            assert!(!ends_in_profiler(leaf));
        }
    }

    #[test]
    fn neither_we_nor_a_shim_are_a_leaf() {
        let stack = "core::ptr::read+ours::sample __rustc::__rust_alloc+alloc::alloc::alloc+alloc::vec::grow app::main";
        assert_eq!(shown(stack), "alloc::vec::grow app::main");
    }

    #[test]
    fn an_inlined_shim_is_known_under_any_path() {
        assert_eq!(
            shown("app::__rust_alloc+app::load app::main"),
            "app::load app::main"
        );
    }

    #[test]
    fn what_a_hook_calls_stays_without_the_std_in_between() {
        let stack = "syscall core::ops::call_once ours::futex std::lock app::main";
        assert_eq!(shown(stack), "syscall std::lock app::main");
    }

    #[test]
    fn a_thread_that_is_all_std_keeps_its_frames() {
        assert_eq!(
            shown("std::spin std::start ours::wrap clone3"),
            "std::spin std::start clone3"
        );
    }
}
