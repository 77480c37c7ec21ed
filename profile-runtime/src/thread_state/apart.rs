//! Runs the profiler's larger jobs apart from the program: on our own stack, with our own heap.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::counters::{EPOCH, ONE_APART};
use super::local::Local;
use super::own::own_work;
use crate::sys::spare_stack;

/// The ways by which an allocation reaches us, as bits of [`Local::private`].
pub const WRAPPER: u64 = 1;
pub const HOOKS: u64 = 2;

/// The ways on which our own allocations can be sent to the private heap.
pub static ROUTES: AtomicU64 = AtomicU64::new(WRAPPER);

/// While any lives, allocations are counted, so that those of a thread with a [`Routing`] and of
/// our own threads leave the fast path.
pub struct SlowPath(());

impl SlowPath {
    pub fn new() -> Self {
        EPOCH.fetch_add(ONE_APART, Relaxed);
        Self(())
    }
}

impl Drop for SlowPath {
    fn drop(&mut self) {
        EPOCH.fetch_sub(ONE_APART, Relaxed);
    }
}

/// Decides where the calling thread's allocations go, for as long as it lives.
pub struct Routing {
    before: u64,
    _slow_path: SlowPath,
}

impl Routing {
    /// Those that come by one of `routes` go to the private heap.
    ///
    /// Optimized code may keep the address of `free` from before it was hooked. So call this only
    /// where the frames that will free those blocks are newer than [`ROUTES`].
    pub fn by(routes: u64) -> Self {
        let local = Local::get();
        local.heap.epoch.set(0);
        Self {
            before: local.private.replace(routes),
            _slow_path: SlowPath::new(),
        }
    }

    pub fn private() -> Self {
        Self::by(ROUTES.load(Relaxed))
    }
}

impl Drop for Routing {
    fn drop(&mut self) {
        Local::get().private.set(self.before);
    }
}

/// Runs `work` as the profiler's own, with signals blocked.
///
/// What it allocates must be freed by another such call, by a thread of ours, or by a function that
/// is never inlined: see [`Routing::by`].
#[inline(never)]
pub fn apart<R>(work: impl FnOnce() -> R) -> R {
    let (_own, is_apart) = (own_work(), Local::get().private.get() != 0);
    let (mut work, mut result) = (Some(work), None);
    let mut run = || {
        // It ends before the program's signal handlers can run again.
        let _routing = Routing::private();
        result = work.take().map(|it| catch_unwind(AssertUnwindSafe(it)));
    };
    if is_apart {
        run();
    } else {
        spare_stack::run(&mut run);
    }
    result
        .expect("the work has run")
        .unwrap_or_else(|panic| resume_unwind(panic))
}

/// A copy that the caller may drop anywhere, of a value that was made [`apart`].
pub fn handed_over<T: Clone>(value: T) -> T {
    let copy = value.clone();
    apart(|| drop(value));
    copy
}

/// Runs code that is not ours, such as a logger or a name resolver, with the program's heap. A
/// library that it loads would not know how to free our blocks.
pub fn with_programs_heap<R>(work: impl FnOnce() -> R) -> R {
    let local = Local::get();
    // Not 0, as the thread is still on our stack.
    let before = local.private.replace(local.private.get() & WRAPPER);
    let result = work();
    local.private.set(before);
    result
}
