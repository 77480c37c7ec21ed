//! Takes the profiler's own frames, and the allocator shims, out of stacks.

use rustc_hash::FxHashMap;

use crate::{Profile, Sample, Samples, origin};

/// What a function is to the profiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// One of ours that does the profiler's work.
    Ours,
    /// One of ours that the program's own code runs inside.
    Wrapper,
    /// Between the program and its allocator.
    Shim,
    /// Of the standard library.
    Std,
    /// Any other, or one without a name.
    Program,
}

impl Part {
    /// Inlined functions may have only short names, so the file counts too.
    pub fn of(name: &str, file: &str) -> Self {
        const SOURCES: &str = concat!("profiled-runtime-", env!("CARGO_PKG_VERSION"), "/src/");
        let path = name.trim_start_matches(['<', '&']);
        let is_in = |modules: &[&str]| modules.iter().any(|it| path.starts_with(it));
        let is_from = |folders: &[&str]| folders.iter().any(|it| file.contains(it));
        if is_in(&["profiled_runtime::", "profiled::"])
            || is_from(&["profile-runtime/src/", SOURCES])
        {
            let wraps = name.contains("poll") || name.contains("run_thread");
            if wraps { Self::Wrapper } else { Self::Ours }
        } else if origin::is_allocator_shim(name)
            || is_in(&["alloc::alloc::", "std::sys::alloc::", "std::alloc::System"])
            || is_from(&["library/alloc/src/alloc.rs", "library/std/src/sys/alloc/"])
        {
            Self::Shim
        } else if is_in(&["core::", "alloc::", "std::"]) || file.starts_with("/rustc/") {
            Self::Std
        } else {
            Self::Program
        }
    }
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
/// `stack` has the parts at each address, leaf and innermost first; none where there is no name.
/// Hidden are our functions, the parts of std that they call, and shims that end the stack.
pub fn sift(stack: &[&[Part]], mut keep: impl FnMut(usize, Shown)) {
    // From the leaf up to the last shim or function of ours that only std lies between.
    let mut lead = (0, 0);
    'leaf: for (depth, parts) in stack.iter().enumerate().take_while(|it| !it.1.is_empty()) {
        for (inner, part) in parts.iter().enumerate() {
            match part {
                Part::Ours | Part::Shim => lead = (depth, inner + 1),
                Part::Std => {}
                Part::Wrapper | Part::Program => break 'leaf,
            }
        }
    }
    let mut called_by_us = false;
    for (depth, parts) in stack.iter().enumerate().skip(lead.0).rev() {
        let mut bits = 0;
        for (inner, part) in parts.iter().enumerate().take(u128::BITS as usize).rev() {
            called_by_us =
                *part == Part::Ours || called_by_us && matches!(part, Part::Std | Part::Shim);
            let is_shown = !called_by_us && *part != Part::Wrapper && (depth, inner) >= lead;
            bits |= u128::from(is_shown) << inner;
        }
        if bits != 0 || parts.is_empty() {
            called_by_us &= !parts.is_empty();
            keep(depth, Shown(bits));
        }
    }
}

/// Sifts the stacks of a profile whose names were added after it was written.
#[inline] // Compiled only into the programs that call it.
pub fn apply(profile: &mut Profile) {
    let part = |line: &crate::Line| {
        let function = &profile.functions[line.function as usize];
        Part::of(&function.name, &function.file)
    };
    let parts: Vec<Vec<_>> = profile
        .locations
        .iter()
        .map(|it| it.lines.iter().map(part).collect())
        .collect();
    let (whole, mut numbers) = (std::mem::take(&mut profile.locations), FxHashMap::default());
    let mut samples = Samples::default();
    for sample in profile.samples.iter() {
        let mut stack = Vec::new();
        let of_stack: Vec<_> = sample
            .stack
            .iter()
            .map(|&it| &*parts[it as usize])
            .collect();
        sift(&of_stack, |depth, shown| {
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

    /// Leaf first; `+` joins the functions at one address.
    fn shown(stack: &str) -> String {
        let names: Vec<Vec<_>> = stack.split(' ').map(|it| it.split('+').collect()).collect();
        let parts: Vec<Vec<_>> = names
            .iter()
            .map(|it| it.iter().map(|name| Part::of(name, "")).collect())
            .collect();
        let mut kept = Vec::new();
        sift(
            &parts.iter().map(|it| &**it).collect::<Vec<_>>(),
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
    fn neither_we_nor_a_shim_are_a_leaf() {
        let stack = "core::ptr::read+profiled_runtime::sample __rustc::__rust_alloc+alloc::alloc::alloc+alloc::vec::grow app::main";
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
        let stack = "syscall core::ops::call_once profiled_runtime::futex std::lock app::main";
        assert_eq!(shown(stack), "syscall std::lock app::main");
    }

    #[test]
    fn a_thread_that_is_all_std_keeps_its_frames() {
        assert_eq!(
            shown("std::spin std::start profiled_runtime::run_thread clone3"),
            "std::spin std::start clone3"
        );
    }
}
