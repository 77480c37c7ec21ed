//! Who watches allocations: the wrapper, or the hooks on the `malloc` family.
//!
//! The hooks also see C libraries, and crates that go to `System` by themselves. So a wrapper around
//! `System` makes way for them, and nothing is ever seen twice.

use std::alloc::System;
use std::any::TypeId;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::capture::local::Local;
use crate::capture::{hooks, own_work};

static SYSTEM_IS_WRAPPED: AtomicBool = AtomicBool::new(false);
static HOOKS_WATCH: AtomicBool = AtomicBool::new(false);
/// Set in every epoch while the hooks watch, so that the fast path loads nothing more.
const HOOKED: u64 = 1 << 63;

/// The way by which a call has come.
#[derive(Clone, Copy, PartialEq)]
pub enum Via {
    SystemWrapper,
    /// A wrapper around another allocator, or a hook.
    Other,
}

impl Via {
    /// That of a wrapper around `A`.
    #[inline(always)]
    pub fn of<A: 'static>() -> Self {
        if TypeId::of::<A>() == TypeId::of::<System>() {
            Self::SystemWrapper
        } else {
            Self::Other
        }
    }

    /// Whether its calls are counted in this epoch.
    #[inline(always)]
    pub(super) fn counts_in(self, epoch: u64) -> bool {
        match self {
            Self::SystemWrapper => (1..HOOKED).contains(&epoch),
            Self::Other => epoch != 0,
        }
    }

    /// Whether a hook will see the same call.
    #[inline(always)]
    pub(super) fn makes_way(self) -> bool {
        self == Self::SystemWrapper && HOOKS_WATCH.load(Relaxed)
    }

    /// Follows the first call that is counted in an epoch, and some others.
    #[inline(always)]
    pub(super) fn note(self) {
        if self == Self::SystemWrapper && !SYSTEM_IS_WRAPPED.load(Relaxed) {
            SYSTEM_IS_WRAPPED.store(true, Relaxed);
        }
    }
}

/// What a new epoch is to be flagged with.
pub(super) fn flag() -> u64 {
    if HOOKS_WATCH.load(Relaxed) { HOOKED } else { 0 }
}

/// Whether Rust's allocations are seen, once anything watches. `hooks` allows redirecting `malloc`.
pub fn reach_allocator(hooks: bool) -> bool {
    let is_seen = || {
        let _own = own_work();
        let before = Local::get().heap.allocs.get();
        drop(std::hint::black_box(Box::new(0u64)));
        Local::get().heap.allocs.get() != before
    };
    let let_hooks_watch = |on| {
        HOOKS_WATCH.store(on, Relaxed);
        super::next_epoch();
    };
    let would_see_more = !is_seen() || SYSTEM_IS_WRAPPED.load(Relaxed);
    if hooks && would_see_more && !HOOKS_WATCH.load(Relaxed) {
        let_hooks_watch(true);
        if hooks::malloc::install().is_err() || !is_seen() {
            let_hooks_watch(false);
        }
    }
    is_seen()
}
