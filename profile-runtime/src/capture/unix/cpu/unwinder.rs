//! Walks the stack that a signal interrupted, from the registers that the signal saved.
//!
//! The system's unwinder takes locks, and on Apple Silicon doesn't get the innermost frame past the
//! signal's trampoline. [`with_stack`] runs in the handler: it never allocates or waits.

use std::cell::UnsafeCell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::*};

use findshlibs::{SharedLibrary, TargetSharedLibrary};
use framehop::{CacheNative, Module, MustNotAllocateDuringUnwind, Unwinder, UnwinderNative};

use super::interrupted::{self, Stack};
use crate::capture::walk::{MAX_FRAMES, Walk};
use crate::sys::fork::holding_off_forks;

/// Libraries under these paths are never unloaded: on macOS they are in the shared cache.
const SYSTEM_FOLDERS: [&str; 3] = ["/usr/lib/", "/System/", "/lib"];

struct UnwindContext {
    cache: CacheNative<MustNotAllocateDuringUnwind>,
    frames: [u64; MAX_FRAMES],
}

struct Shared {
    tables: UnwinderNative<&'static [u8], MustNotAllocateDuringUnwind>,
    /// There is one timer, so two samples are seldom taken at once.
    is_taken: AtomicBool,
    context: UnsafeCell<UnwindContext>,
}

// SAFETY: `context` is only touched by the thread that set `is_taken`.
unsafe impl Sync for Shared {}

static SHARED: OnceLock<Box<Shared>> = OnceLock::new();

/// Reads the tables of the modules that stay loaded. Other code is walked by its frame pointers,
/// which macOS requires.
pub fn load() {
    SHARED.get_or_init(|| {
        let (mut tables, mut is_executable) = (UnwinderNative::new(), true);
        let add = |module: &TargetSharedLibrary<'_>| {
            let start = module.actual_load_addr().0 as u64;
            let range = start..start + module.len() as u64;
            let path = module.name().to_string_lossy();
            let stays = std::mem::take(&mut is_executable)
                || range.contains(&(load as *const () as u64))
                || SYSTEM_FOLDERS.iter().any(|it| path.starts_with(it));
            // SAFETY: none of these is ever unloaded. Our own module is pinned.
            if stays && let Some(sections) = unsafe { interrupted::sections(module) } {
                // In the shared cache, only a library's code is in one piece.
                let code = sections
                    .text_segment
                    .map(|it| start..start + it.len() as u64);
                tables.add_module(Module::new(
                    String::new(),
                    code.unwrap_or(range),
                    start,
                    sections,
                ));
            }
        };
        holding_off_forks(|| TargetSharedLibrary::each(add));
        let (cache, frames) = (CacheNative::new_in(), [0; MAX_FRAMES]);
        Box::new(Shared {
            tables,
            is_taken: AtomicBool::new(false),
            context: UnsafeCell::new(UnwindContext { cache, frames }),
        })
    });
}

/// `None` if another thread is being unwound.
pub fn with_stack<R>(saved: &libc::ucontext_t, take: impl FnOnce(Walk<'_>) -> R) -> Option<R> {
    let shared = SHARED.get().filter(|it| !it.is_taken.swap(true, Acquire))?;
    // SAFETY: this thread has set `is_taken`.
    let UnwindContext { cache, frames } = unsafe { &mut *shared.context.get() };
    let (pc, registers) = interrupted::registers(saved);
    let stack = Stack::above(registers.sp());
    let mut read = |address| stack.read(address).ok_or(());
    let mut walk = shared.tables.iter_frames(pc, registers, cache, &mut read);
    let mut depth = 0;
    let complete = loop {
        match (walk.next(), frames.get_mut(depth)) {
            (Ok(Some(address)), Some(frame)) => *frame = address.address_for_lookup(),
            (end, _) => break matches!(end, Ok(None)),
        }
        depth += 1;
    };
    let result = take(Walk::of(&frames[..depth], complete));
    shared.is_taken.store(false, Release);
    Some(result)
}
