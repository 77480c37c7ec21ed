//! Stacks, each stored once with its thread's name, mark and labels.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::capture::event::Context;
use crate::capture::unwind::Walk;
use crate::mark;
use crate::sys::word::Word;
use crate::thread_state::local::ThreadName;

/// Distinct stacks that all recordings together may hold. Further ones count as `[other]`.
const MAX_STACKS: usize = 1 << 20;

/// Frames that stand for something other than code.
pub(super) const PROFILER: &str = "[profiler]";
pub(super) const UNSAMPLED: &str = "[unsampled]";
const TRUNCATED: &str = "[truncated]";
const OTHER: &str = "[other]";

/// Where a sample was taken.
pub struct Stack {
    hash: u64,
    /// Where a heap profile last found it, which spares that a search. Written under the dispatcher's lock.
    pub(super) last_site: Word,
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
            last_site: Word::new(0),
            frames: frames.into(),
            head,
        })
    }

    /// One that is not shared with equal ones.
    pub(super) fn new(context: &Context, walk: Walk<'_>) -> Arc<Self> {
        Self::from_parts(Head::new(context, walk), walk.frames)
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
    /// How many were left by the last [`Stacks::forget_unused`].
    kept: usize,
}

impl Stacks {
    pub fn intern(&mut self, context: &Context, walk: Walk<'_>) -> Arc<Stack> {
        let head = Head::new(context, walk);
        // Stacks that share a hash take the numbers after it.
        let mut key = Stack::hash_of(&head, walk.frames);
        while let Some(known) = self.by_hash.get(&key) {
            if known.head == head && *known.frames == *walk.frames {
                return known.clone();
            }
            key = key.wrapping_add(1);
        }
        if self.by_hash.len() >= MAX_STACKS {
            return Stack::named(&Context::default(), OTHER);
        }
        let stack = Stack::from_parts(head, walk.frames);
        self.by_hash.insert(key, stack.clone());
        stack
    }

    /// Whether enough have been added to make [`Stacks::forget_unused`] worth its time.
    pub fn has_grown(&self) -> bool {
        self.by_hash.len() > 2 * self.kept + 10_000
    }

    pub fn forget_unused(&mut self) {
        self.by_hash.retain(|_, stack| Arc::strong_count(stack) > 1);
        self.kept = self.by_hash.len();
    }
}
