//! Stacks, each stored once with its thread's name, mark and labels.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::quota::{self, Charge};
use super::shorten::{fold_recursion, keep_ends};
use crate::capture::event::Context;
use crate::capture::unwind::Walk;
use crate::mark;
use crate::thread_state::local::ThreadName;

/// What a stack costs apart from its frames, with its entry in [`Stacks`].
const STACK_BYTES: usize = 160;

/// Frames that stand for something other than code.
pub(super) const PROFILER: &str = profiled_format::frame_filter::PROFILER;
pub(super) const UNSAMPLED: &str = "[unsampled]";
pub const TRUNCATED: &str = "[truncated]";
pub(super) const OTHER: &str = "[other]";

/// Where a sample was taken.
pub struct Stack {
    hash: u64,
    charge: Charge,
    /// Leaf first.
    pub(super) frames: Box<[u64]>,
    pub(super) head: Head,
}

/// All of a stack but its addresses.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Head {
    /// A frame with only a name, at the root end.
    pub root: Option<&'static str>,
    pub generation: u32,
    pub thread: [u8; 16],
    pub mark: u32,
    pub labels: u32,
}

/// How much of a stack is kept, once its recursion is folded.
#[derive(Clone, Copy)]
pub(super) struct Shortening {
    inner_frames: usize,
    outer_frames: usize,
    keeps_labels: bool,
}

impl Shortening {
    pub const RECURSION: Self = Self::ends(usize::MAX, 0);

    pub const fn ends(inner_frames: usize, outer_frames: usize) -> Self {
        Self {
            inner_frames,
            outer_frames,
            keeps_labels: true,
        }
    }

    pub const fn without_labels(self) -> Self {
        Self {
            keeps_labels: false,
            ..self
        }
    }
}

impl PartialEq for Stack {
    fn eq(&self, other: &Self) -> bool {
        self.head == other.head && self.frames == other.frames
    }
}

impl Eq for Stack {}

impl Hash for Stack {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl Head {
    fn new(context: &Context, walk: Walk<'_>) -> Self {
        let root = match walk {
            Walk {
                complete: false, ..
            } => Some(TRUNCATED),
            Walk { frames: [], .. } => Some(PROFILER),
            _ => None,
        };
        let thread = context.thread.0.to_le_bytes();
        Self {
            root,
            generation: walk.generation,
            thread,
            mark: context.mark,
            labels: context.labels,
        }
    }
}

impl Stack {
    fn hash_of(head: &Head, frames: &[u64]) -> u64 {
        let thread = u128::from_le_bytes(head.thread);
        let root = head.root.map_or(0, str::len);
        FxBuildHasher.hash_one((
            thread,
            head.generation,
            head.mark,
            head.labels,
            root,
            frames,
        ))
    }

    fn from_parts(head: Head, frames: &[u64]) -> Arc<Self> {
        Arc::new(Self {
            hash: Self::hash_of(&head, frames),
            charge: Charge::new(STACK_BYTES + size_of_val(frames)),
            frames: frames.into(),
            head,
        })
    }

    /// A stack that is not interned.
    pub(super) fn new(context: &Context, walk: Walk<'_>) -> Arc<Self> {
        Self::from_parts(Head::new(context, walk), walk.frames)
    }

    /// So many of its leaf frames, with no thread or labels.
    pub(super) fn innermost(&self, frames: usize) -> Arc<Self> {
        let generation = self.head.generation;
        let head = Head {
            generation,
            ..Head::default()
        };
        Self::from_parts(head, &self.frames[..self.frames.len().min(frames)])
    }

    /// A single frame that has only a name.
    pub(super) fn named(context: &Context, name: &'static str) -> Arc<Self> {
        Self::from_parts(
            Head {
                root: Some(name),
                ..Head::new(context, Walk::NONE)
            },
            &[],
        )
    }

    pub(super) fn shortened(&self, how: Shortening) -> Arc<Self> {
        let folded = fold_recursion(&self.frames);
        let frames = keep_ends(&folded, how.inner_frames, how.outer_frames);
        let bare = Head {
            root: self.head.root,
            generation: self.head.generation,
            ..Head::default()
        };
        Self::from_parts(if how.keeps_labels { self.head } else { bare }, &frames)
    }

    /// The memory that it takes.
    pub(super) fn bytes(&self) -> usize {
        self.charge.bytes()
    }

    /// The thread's name; empty if the stack is no one thread's.
    pub fn thread(&self) -> &str {
        ThreadName::text_of(&self.head.thread)
    }

    /// The user's labels, and the innermost mark as `mark`.
    pub fn labels(&self) -> Vec<(&'static str, &'static str)> {
        let mut labels = mark::labels::pairs(self.head.labels);
        if self.head.mark != 0 && labels.iter().all(|it| it.0 != "mark") {
            labels.push(("mark", mark::name(self.head.mark)));
        }
        labels
    }
}

/// The stacks in use, by hash.
#[derive(Default)]
pub(super) struct Stacks {
    by_hash: FxHashMap<u64, Arc<Stack>>,
    /// The memory that they take, now and after the last [`Stacks::forget_unused`].
    bytes: usize,
    kept_bytes: usize,
}

impl Stacks {
    pub fn intern(&mut self, context: &Context, walk: Walk<'_>) -> Arc<Stack> {
        let head = Head::new(context, walk);
        let stack = self.find_or_add(head, walk.frames);
        // Tables keep to their own limits. This is for what else holds stacks, such as a trace.
        if self.kept_bytes > quota::total() / 2 && Arc::strong_count(&stack) == 2 {
            return self.find_or_add(head, &stack.shortened(Shortening::ends(16, 16)).frames);
        }
        stack
    }

    fn find_or_add(&mut self, head: Head, frames: &[u64]) -> Arc<Stack> {
        // Stacks that share a hash take the numbers after it.
        let mut key = Stack::hash_of(&head, frames);
        while let Some(known) = self.by_hash.get(&key) {
            if known.head == head && *known.frames == *frames {
                return known.clone();
            }
            key = key.wrapping_add(1);
        }
        if self.bytes > self.kept_bytes + quota::total() / 32 {
            self.forget_unused();
        }
        let stack = Stack::from_parts(head, frames);
        self.bytes += stack.bytes();
        self.by_hash.insert(key, stack.clone());
        stack
    }

    pub fn forget_unused(&mut self) {
        self.by_hash.retain(|_, stack| Arc::strong_count(stack) > 1);
        self.bytes = self.by_hash.values().map(|it| it.bytes()).sum();
        self.kept_bytes = self.bytes;
    }
}
